<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.weft</groupId>
  <artifactId>weft-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <name>Weft parent</name>
  <description>A deep-learning compiler and runtime for the JVM.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>

  <modules>
    <module>bom</module>
    <module>core</module>
    <module>text</module>
    <module>cli</module>
    <module>langchain4j</module>
    <module>spring-ai</module>
    <module>spark</module>
    <module>bench</module>
    <module>system-tests</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- The date of every entry of every archive. Any day in the past serves. -->
    <project.build.outputTimestamp>2025-01-01T00:00:00Z</project.build.outputTimestamp>
    <!-- The git revision of the latest release, which scripts/check-api compares with. Empty before the first. -->
    <weft.baseline></weft.baseline>
    <!-- A module that is no library sets this, and is neither installed nor deployed. -->
    <weft.unpublished>false</weft.unpublished>
    <maven.install.skip>${weft.unpublished}</maven.install.skip>
    <maven.deploy.skip>${weft.unpublished}</maven.deploy.skip>
    <weft.tools>${java.home}/bin/</weft.tools>
    <!-- Each module sets weft.module to its Java name. Without a module-info.java, that is also its one public package. -->
    <weft.javadoc.path>--class-path</weft.javadoc.path>
    <weft.javadoc.subject>${weft.module}</weft.javadoc.subject>
    <!-- Every module lies one folder below the root. -->
    <weft.packaging>${project.basedir}/../packaging</weft.packaging>
    <weft.models>${project.basedir}/../target/models</weft.models>
    <!-- Tests with this tag are for .ci/run, which passes -DexcludedGroups=none. -->
    <excludedGroups>large</excludedGroups>
    <!-- Short tests take twice as long with the optimising JIT. The jvm target has vectors only with it, at level 4. -->
    <weft.jit.level>1</weft.jit.level>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <!-- jqwik 1.9 is built on the JUnit 5 platform. -->
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.14.5</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>com.fasterxml.jackson.core</groupId>
        <artifactId>jackson-core</artifactId>
        <version>2.22.4</version>
      </dependency>
      <dependency>
        <!-- Not the lite jar: it has this one's class names, and breaks an application that has both, as with gRPC. -->
        <groupId>com.google.protobuf</groupId>
        <artifactId>protobuf-java</artifactId>
        <version>4.36.2</version>
      </dependency>
      <dependency>
        <groupId>com.microsoft.onnxruntime</groupId>
        <artifactId>onnxruntime</artifactId>
        <version>1.29.0</version>
      </dependency>
      <dependency>
        <groupId>com.tngtech.archunit</groupId>
        <artifactId>archunit</artifactId>
        <version>1.5.1</version>
      </dependency>
      <dependency>
        <groupId>net.jqwik</groupId>
        <artifactId>jqwik</artifactId>
        <version>1.9.3</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <!--
            Writes every archive. The jar and source plugins let the umask into theirs, and the versions of the
            jar plugin that fix the dates pass a modular jar through the jar tool of Maven's own JDK, which may be too old.
          -->
          <artifactId>maven-assembly-plugin</artifactId>
          <version>3.8.0</version>
          <configuration>
            <archive>
              <manifest>
                <!-- These would name Maven's own JDK. -->
                <addDefaultEntries>false</addDefaultEntries>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
              <manifestEntries>
                <Automatic-Module-Name>${weft.module}</Automatic-Module-Name>
              </manifestEntries>
            </archive>
            <archiverConfig>
              <!-- 0755, for the folders that a descriptor only implies. -->
              <defaultDirectoryMode>493</defaultDirectoryMode>
            </archiverConfig>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <!-- The names of local variables would be a ninth of the core's jar. -->
            <debuglevel>source,lines</debuglevel>
            <compilerArgs>
              <!-- Concatenation through invokedynamic costs a cold JVM milliseconds at each new call site. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
          <executions>
            <execution>
              <!-- A module with a launcher gives this a phase. Without versions in the names, no old jar lingers. -->
              <id>launcher-libraries</id>
              <phase>none</phase>
              <goals>
                <goal>copy-dependencies</goal>
              </goals>
              <configuration>
                <includeScope>runtime</includeScope>
                <outputDirectory>${project.build.directory}/lib</outputDirectory>
                <stripVersion>true</stripVersion>
                <overWriteReleases>true</overWriteReleases>
                <overWriteSnapshots>true</overWriteSnapshots>
                <silent>true</silent>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <configuration>
            <skipIfEmpty>true</skipIfEmpty>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <useModulePath>false</useModulePath>
            <!-- Most tests use one thread. -->
            <forkCount>2</forkCount>
            <argLine>--enable-native-access=ALL-UNNAMED --add-modules jdk.incubator.vector -XX:TieredStopAtLevel=${weft.jit.level}</argLine>
            <!-- Maven forwards -Dweft.shared=FOLDER, the larger test data. Tests that need it are skipped without. -->
            <systemPropertyVariables>
              <weft.minilm>${weft.models}/all-minilm-l6-v2.onnx</weft.minilm>
              <weft.tokenizer>${weft.models}/all-minilm-l6-v2-tokenizer.json</weft.tokenizer>
            </systemPropertyVariables>
            <environmentVariables>
              <!-- Tests leave the user's cache of GPU kernels alone. -->
              <WEFT_KERNEL_CACHE>off</WEFT_KERNEL_CACHE>
              <!-- Without these, DJL's tokenizers report their use over the network. -->
              <DJL_OFFLINE>true</DJL_OFFLINE>
              <OPT_OUT_TRACKING>true</OPT_OUT_TRACKING>
              <!-- Nor may ONNX Runtime, whose telemetry has also crashed the JVM as it started. -->
              <ORT_DISABLE_TELEMETRY>1</ORT_DISABLE_TELEMETRY>
            </environmentVariables>
          </configuration>
        </plugin>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>exec-maven-plugin</artifactId>
          <version>3.6.4</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <profile>
      <!-- A module's jars. See docs/packaging.md. -->
      <id>jars</id>
      <activation>
        <file>
          <exists>src/main/java</exists>
        </file>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-clean-plugin</artifactId>
            <executions>
              <execution>
                <id>old-javadoc</id>
                <phase>install</phase>
                <goals>
                  <goal>clean</goal>
                </goals>
                <configuration>
                  <excludeDefaultDirectories>true</excludeDefaultDirectories>
                  <filesets>
                    <fileset>
                      <directory>${project.build.directory}/javadoc</directory>
                    </fileset>
                  </filesets>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <!-- The Javadoc plugin reads a module's descriptor in Maven's own JDK, which may be too old for it. -->
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>javadoc</id>
                <phase>install</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <skip>${weft.unpublished}</skip>
                  <executable>${weft.tools}javadoc</executable>
                  <classpathScope>compile</classpathScope>
                  <arguments>
                    <argument>-J-XX:TieredStopAtLevel=1</argument>
                    <argument>-J-Duser.language=en</argument>
                    <argument>-quiet</argument>
                    <argument>-notimestamp</argument>
                    <argument>--no-fonts</argument>
                    <argument>-Xdoclint:all,-missing</argument>
                    <argument>-encoding</argument>
                    <argument>UTF-8</argument>
                    <argument>-d</argument>
                    <argument>${project.build.directory}/javadoc</argument>
                    <argument>--source-path=src/main/java</argument>
                    <argument>${weft.javadoc.path}</argument>
                    <classpath/>
                    <argument>${weft.javadoc.subject}</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-assembly-plugin</artifactId>
            <executions>
              <execution>
                <id>classes</id>
                <phase>prepare-package</phase>
                <goals>
                  <goal>single</goal>
                </goals>
                <configuration>
                  <descriptors>${weft.packaging}/classes.xml</descriptors>
                  <!-- Makes it the module's artifact. .mvn/jvm.config silences the plugin's warning that it does. -->
                  <appendAssemblyId>false</appendAssemblyId>
                </configuration>
              </execution>
              <execution>
                <id>sources-and-javadoc</id>
                <phase>install</phase>
                <goals>
                  <goal>single</goal>
                </goals>
                <configuration>
                  <skipAssembly>${weft.unpublished}</skipAssembly>
                  <descriptors>${weft.packaging}/sources.xml,${weft.packaging}/javadoc.xml</descriptors>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-jar-plugin</artifactId>
            <executions>
              <execution>
                <id>default-jar</id>
                <phase>none</phase>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <!-- The default execution would come first in its phase, before those two jars exist. -->
            <artifactId>maven-install-plugin</artifactId>
            <executions>
              <execution>
                <id>default-install</id>
                <phase>none</phase>
              </execution>
              <execution>
                <id>all-jars</id>
                <goals>
                  <goal>install</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <profile>
      <id>modular</id>
      <activation>
        <file>
          <exists>src/main/java/module-info.java</exists>
        </file>
      </activation>
      <properties>
        <weft.javadoc.path>--module-path</weft.javadoc.path>
        <weft.javadoc.subject>--module=${weft.module}</weft.javadoc.subject>
      </properties>
    </profile>

    <profile>
      <!-- Maven itself may run on an older Java. It then compiles and tests with a JDK 25 that it finds beside it. -->
      <id>find-jdk</id>
      <activation>
        <jdk>(,25)</jdk>
      </activation>
      <properties>
        <!-- The exec plugin looks a bare name up in the toolchain. -->
        <weft.tools></weft.tools>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <!-- Each compilation is then a JVM of its own, which ends before the optimising JIT pays. -->
                <arg>-J-XX:TieredStopAtLevel=1</arg>
              </compilerArgs>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-toolchains-plugin</artifactId>
            <version>3.3.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>select-jdk-toolchain</goal>
                </goals>
                <configuration>
                  <version>[25,)</version>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <profile>
      <!-- Needs JAVA_HOME at JDK 25. `mvn -Plint -pl '!bom' spotless:apply` formats. -->
      <id>lint</id>
      <properties>
        <errorprone.options>-XepDisableWarningsInGeneratedCode</errorprone.options>
      </properties>
      <build>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <version>3.11.0</version>
            <configuration>
              <java>
                <palantirJavaFormat>
                  <version>2.103.0</version>
                </palantirJavaFormat>
              </java>
            </configuration>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>-XDaddTypeAnnotationsToSymbol=true</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.53.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xlint:all</arg>
                    <arg>-Werror</arg>
                    <arg>-Xplugin:ErrorProne ${errorprone.options} -Xep:NullAway:WARN -XepOpt:NullAway:AnnotatedPackages=dev.weft -XepOpt:NullAway:JSpecifyMode=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne ${errorprone.options} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
