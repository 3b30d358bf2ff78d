<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent, since whoever imports this would get the parent's managed versions too. -->
  <groupId>dev.weft</groupId>
  <artifactId>weft-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <name>Weft bill of materials</name>
  <description>Keeps Weft's libraries at one version.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.weft</groupId>
        <artifactId>weft</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.weft</groupId>
        <artifactId>weft-text</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.weft</groupId>
        <artifactId>weft-langchain4j</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.weft</groupId>
        <artifactId>weft-spring-ai</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.weft</groupId>
        <artifactId>weft-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
