package dev.weft.target.x86.assembler;

/**
 * The vector and mask instructions, named as in Intel's manual, with a suffix where one name has several opcodes. Each
 * row gives the implied prefix, the opcode with its escape bytes, the W bit, the encodings in use and how it reads memory.
 */
public enum Opcode {
    // Moves.
    VMOVUPS(0x00, 0x0F10, W.W0, Encoding.BOTH, Access.WHOLE),
    VMOVUPD(0x66, 0x0F10, W.EVEX_W1, Encoding.BOTH, Access.WHOLE),
    VMOVUPS_STORE(0x00, 0x0F11, W.W0, Encoding.BOTH, Access.WHOLE),
    VMOVUPD_STORE(0x66, 0x0F11, W.EVEX_W1, Encoding.BOTH, Access.WHOLE),
    VMOVSS_STORE(0xF3, 0x0F11, W.W0, Encoding.BOTH, Access.BYTES_4),
    VMOVSD_STORE(0xF2, 0x0F11, W.EVEX_W1, Encoding.BOTH, Access.BYTES_8),
    VMOVQ(0x66, 0x0F6E, W.W1, Encoding.BOTH, Access.BYTES_8),
    VMOVQ_STORE(0x66, 0x0F7E, W.W1, Encoding.BOTH, Access.BYTES_8),
    VMASKMOVPS(0x66, 0x0F382C, W.W0, Encoding.VEX, Access.WHOLE),
    VMASKMOVPD(0x66, 0x0F382D, W.W0, Encoding.VEX, Access.WHOLE),
    VMASKMOVPS_STORE(0x66, 0x0F382E, W.W0, Encoding.VEX, Access.WHOLE),
    VMASKMOVPD_STORE(0x66, 0x0F382F, W.W0, Encoding.VEX, Access.WHOLE),
    VMOVMSKPS(0x00, 0x0F50, W.W0, Encoding.VEX, Access.WHOLE),
    VBROADCASTSS(0x66, 0x0F3818, W.W0, Encoding.BOTH, Access.BYTES_4),
    VPBROADCASTQ(0x66, 0x0F3859, W.EVEX_W1, Encoding.BOTH, Access.BYTES_8),

    // Shuffles and blends.
    VSHUFPS(0x00, 0x0FC6, W.W0, Encoding.BOTH, Access.LANES),
    VUNPCKLPS(0x00, 0x0F14, W.W0, Encoding.BOTH, Access.LANES),
    VUNPCKLPD(0x66, 0x0F14, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VUNPCKHPS(0x00, 0x0F15, W.W0, Encoding.BOTH, Access.LANES),
    VUNPCKHPD(0x66, 0x0F15, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VINSERTF128(0x66, 0x0F3A18, W.W0, Encoding.BOTH, Access.BYTES_16),
    VEXTRACTF128(0x66, 0x0F3A19, W.W0, Encoding.BOTH, Access.BYTES_16),
    VEXTRACTF32X8(0x66, 0x0F3A1B, W.W0, Encoding.EVEX, Access.HALF),
    VPINSRB(0x66, 0x0F3A20, W.W0, Encoding.VEX, Access.BYTES_1),
    VPINSRW(0x66, 0x0FC4, W.W0, Encoding.VEX, Access.BYTES_2),
    VPINSRD(0x66, 0x0F3A22, W.W0, Encoding.VEX, Access.BYTES_4),
    VPINSRQ(0x66, 0x0F3A22, W.W1, Encoding.VEX, Access.BYTES_8),
    VBLENDVPS(0x66, 0x0F3A4A, W.W0, Encoding.VEX, Access.WHOLE),
    VBLENDVPD(0x66, 0x0F3A4B, W.W0, Encoding.VEX, Access.WHOLE),
    VBLENDMPS(0x66, 0x0F3865, W.W0, Encoding.EVEX, Access.LANES),
    VBLENDMPD(0x66, 0x0F3865, W.W1, Encoding.EVEX, Access.LANES),

    // Floats. The bitwise ones serve integers too.
    VADDPS(0x00, 0x0F58, W.W0, Encoding.BOTH, Access.LANES),
    VADDPD(0x66, 0x0F58, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VSUBPS(0x00, 0x0F5C, W.W0, Encoding.BOTH, Access.LANES),
    VSUBPD(0x66, 0x0F5C, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VMULPS(0x00, 0x0F59, W.W0, Encoding.BOTH, Access.LANES),
    VMULPD(0x66, 0x0F59, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VDIVPS(0x00, 0x0F5E, W.W0, Encoding.BOTH, Access.LANES),
    VDIVPD(0x66, 0x0F5E, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VMINPS(0x00, 0x0F5D, W.W0, Encoding.BOTH, Access.LANES),
    VMINPD(0x66, 0x0F5D, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VMAXPS(0x00, 0x0F5F, W.W0, Encoding.BOTH, Access.LANES),
    VMAXPD(0x66, 0x0F5F, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VSQRTPS(0x00, 0x0F51, W.W0, Encoding.BOTH, Access.LANES),
    VSQRTPD(0x66, 0x0F51, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VANDPS(0x00, 0x0F54, W.W0, Encoding.BOTH, Access.LANES),
    VANDPD(0x66, 0x0F54, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VANDNPS(0x00, 0x0F55, W.W0, Encoding.BOTH, Access.LANES),
    VORPS(0x00, 0x0F56, W.W0, Encoding.BOTH, Access.LANES),
    VORPD(0x66, 0x0F56, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VXORPS(0x00, 0x0F57, W.W0, Encoding.BOTH, Access.LANES),
    VXORPD(0x66, 0x0F57, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VCMPPS(0x00, 0x0FC2, W.W0, Encoding.BOTH, Access.LANES),
    VCMPPD(0x66, 0x0FC2, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VUCOMISS(0x00, 0x0F2E, W.W0, Encoding.BOTH, Access.BYTES_4),
    VUCOMISD(0x66, 0x0F2E, W.EVEX_W1, Encoding.BOTH, Access.BYTES_8),
    VROUNDPS(0x66, 0x0F3A08, W.W0, Encoding.BOTH, Access.LANES),
    VROUNDPD(0x66, 0x0F3A09, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VFMADD132PS(0x66, 0x0F3898, W.W0, Encoding.BOTH, Access.LANES),
    VFMADD132PD(0x66, 0x0F3898, W.W1, Encoding.BOTH, Access.LANES),
    VFMADD213PS(0x66, 0x0F38A8, W.W0, Encoding.BOTH, Access.LANES),
    VFMADD213PD(0x66, 0x0F38A8, W.W1, Encoding.BOTH, Access.LANES),
    VFMADD231PS(0x66, 0x0F38B8, W.W0, Encoding.BOTH, Access.LANES),
    VFMADD231PD(0x66, 0x0F38B8, W.W1, Encoding.BOTH, Access.LANES),

    // Integers.
    VPADDD(0x66, 0x0FFE, W.W0, Encoding.BOTH, Access.LANES),
    VPADDQ(0x66, 0x0FD4, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VPSUBD(0x66, 0x0FFA, W.W0, Encoding.BOTH, Access.LANES),
    VPSUBQ(0x66, 0x0FFB, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VPMULLD(0x66, 0x0F3840, W.W0, Encoding.BOTH, Access.LANES),
    VPMULLQ(0x66, 0x0F3840, W.W1, Encoding.EVEX, Access.LANES),
    VPMULUDQ(0x66, 0x0FF4, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VPABSD(0x66, 0x0F381E, W.W0, Encoding.BOTH, Access.LANES),
    VPABSQ(0x66, 0x0F381F, W.W1, Encoding.EVEX, Access.LANES),
    VPMINSD(0x66, 0x0F3839, W.W0, Encoding.BOTH, Access.LANES),
    VPMINSQ(0x66, 0x0F3839, W.W1, Encoding.EVEX, Access.LANES),
    VPMINUD(0x66, 0x0F383B, W.W0, Encoding.BOTH, Access.LANES),
    VPMINUQ(0x66, 0x0F383B, W.W1, Encoding.EVEX, Access.LANES),
    VPMAXSD(0x66, 0x0F383D, W.W0, Encoding.BOTH, Access.LANES),
    VPMAXSQ(0x66, 0x0F383D, W.W1, Encoding.EVEX, Access.LANES),
    VPMAXUD(0x66, 0x0F383F, W.W0, Encoding.BOTH, Access.LANES),
    VPMAXUQ(0x66, 0x0F383F, W.W1, Encoding.EVEX, Access.LANES),
    VPSLLVD(0x66, 0x0F3847, W.W0, Encoding.BOTH, Access.LANES),
    VPSLLVQ(0x66, 0x0F3847, W.W1, Encoding.BOTH, Access.LANES),
    VPSRLVD(0x66, 0x0F3845, W.W0, Encoding.BOTH, Access.LANES),
    VPSRLVQ(0x66, 0x0F3845, W.W1, Encoding.BOTH, Access.LANES),
    VPSRAVD(0x66, 0x0F3846, W.W0, Encoding.BOTH, Access.LANES),
    VPSRAVQ(0x66, 0x0F3846, W.W1, Encoding.EVEX, Access.LANES),
    VPSLLD(0x66, 0x0F72, W.W0, Encoding.BOTH, Access.LANES, 6),
    VPSLLQ(0x66, 0x0F73, W.EVEX_W1, Encoding.BOTH, Access.LANES, 6),
    VPSRLD(0x66, 0x0F72, W.W0, Encoding.BOTH, Access.LANES, 2),
    VPSRLQ(0x66, 0x0F73, W.EVEX_W1, Encoding.BOTH, Access.LANES, 2),
    VPSRAD(0x66, 0x0F72, W.W0, Encoding.BOTH, Access.LANES, 4),
    VPSRAQ(0x66, 0x0F72, W.W1, Encoding.EVEX, Access.LANES, 4),
    VPCMPEQD(0x66, 0x0F76, W.W0, Encoding.VEX, Access.WHOLE),
    VPCMPEQQ(0x66, 0x0F3829, W.W0, Encoding.VEX, Access.WHOLE),
    VPCMPGTD(0x66, 0x0F66, W.W0, Encoding.VEX, Access.WHOLE),
    VPCMPGTQ(0x66, 0x0F3837, W.W0, Encoding.VEX, Access.WHOLE),
    VPCMPD(0x66, 0x0F3A1F, W.W0, Encoding.EVEX, Access.LANES),
    VPCMPQ(0x66, 0x0F3A1F, W.W1, Encoding.EVEX, Access.LANES),
    VPCMPUD(0x66, 0x0F3A1E, W.W0, Encoding.EVEX, Access.LANES),
    VPCMPUQ(0x66, 0x0F3A1E, W.W1, Encoding.EVEX, Access.LANES),

    // Integers narrower than a lane. Under VEX the last one needs AVX-VNNI, and under EVEX AVX512-VNNI.
    VPSRLW(0x66, 0x0F71, W.W0, Encoding.BOTH, Access.WHOLE, 2),
    VPSRAW(0x66, 0x0F71, W.W0, Encoding.BOTH, Access.WHOLE, 4),
    VPADDW(0x66, 0x0FFD, W.W0, Encoding.BOTH, Access.WHOLE),
    VPMADDWD(0x66, 0x0FF5, W.W0, Encoding.BOTH, Access.WHOLE),
    VPMADDUBSW(0x66, 0x0F3804, W.W0, Encoding.BOTH, Access.WHOLE),
    VPDPBUSD(0x66, 0x0F3850, W.W0, Encoding.BOTH, Access.LANES),

    // Widening and narrowing.
    VPMOVSXBD(0x66, 0x0F3821, W.W0, Encoding.BOTH, Access.QUARTER),
    VPMOVSXWD(0x66, 0x0F3823, W.W0, Encoding.BOTH, Access.HALF),
    VPMOVSXDQ(0x66, 0x0F3825, W.W0, Encoding.BOTH, Access.HALF),
    VPMOVZXBD(0x66, 0x0F3831, W.W0, Encoding.BOTH, Access.QUARTER),
    VPMOVZXWD(0x66, 0x0F3833, W.W0, Encoding.BOTH, Access.HALF),
    VPMOVZXDQ(0x66, 0x0F3835, W.W0, Encoding.BOTH, Access.HALF),
    VPMOVDB(0xF3, 0x0F3831, W.W0, Encoding.EVEX, Access.QUARTER),
    VPMOVDW(0xF3, 0x0F3833, W.W0, Encoding.EVEX, Access.HALF),
    VPMOVQD(0xF3, 0x0F3835, W.W0, Encoding.EVEX, Access.HALF),
    VPACKSSDW(0x66, 0x0F6B, W.W0, Encoding.VEX, Access.WHOLE),
    VPACKUSDW(0x66, 0x0F382B, W.W0, Encoding.VEX, Access.WHOLE),
    VPACKSSWB(0x66, 0x0F63, W.W0, Encoding.VEX, Access.WHOLE),
    VPACKUSWB(0x66, 0x0F67, W.W0, Encoding.VEX, Access.WHOLE),

    // Conversions.
    VCVTPS2PD(0x00, 0x0F5A, W.W0, Encoding.BOTH, Access.HALF),
    VCVTPD2PS(0x66, 0x0F5A, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VCVTDQ2PS(0x00, 0x0F5B, W.W0, Encoding.BOTH, Access.LANES),
    VCVTDQ2PD(0xF3, 0x0FE6, W.W0, Encoding.BOTH, Access.HALF),
    VCVTQQ2PS(0x00, 0x0F5B, W.W1, Encoding.EVEX, Access.LANES),
    VCVTQQ2PD(0xF3, 0x0FE6, W.W1, Encoding.EVEX, Access.LANES),
    VCVTUDQ2PS(0xF2, 0x0F7A, W.W0, Encoding.EVEX, Access.LANES),
    VCVTUDQ2PD(0xF3, 0x0F7A, W.W0, Encoding.EVEX, Access.HALF),
    VCVTUQQ2PS(0xF2, 0x0F7A, W.W1, Encoding.EVEX, Access.LANES),
    VCVTUQQ2PD(0xF3, 0x0F7A, W.W1, Encoding.EVEX, Access.LANES),
    VCVTTPS2DQ(0xF3, 0x0F5B, W.W0, Encoding.BOTH, Access.LANES),
    VCVTTPD2DQ(0x66, 0x0FE6, W.EVEX_W1, Encoding.BOTH, Access.LANES),
    VCVTTPS2QQ(0x66, 0x0F7A, W.W0, Encoding.EVEX, Access.HALF),
    VCVTTPD2QQ(0x66, 0x0F7A, W.W1, Encoding.EVEX, Access.LANES),
    VCVTTPS2UDQ(0x00, 0x0F78, W.W0, Encoding.EVEX, Access.LANES),
    VCVTTPD2UDQ(0x00, 0x0F78, W.W1, Encoding.EVEX, Access.LANES),
    VCVTTPS2UQQ(0x66, 0x0F78, W.W0, Encoding.EVEX, Access.HALF),
    VCVTTPD2UQQ(0x66, 0x0F78, W.W1, Encoding.EVEX, Access.LANES),
    VCVTSI2SS(0xF3, 0x0F2A, W.W1, Encoding.BOTH, Access.BYTES_8),
    VCVTSI2SD(0xF2, 0x0F2A, W.W1, Encoding.BOTH, Access.BYTES_8),
    VCVTTSD2SI(0xF2, 0x0F2C, W.W1, Encoding.BOTH, Access.BYTES_8),

    // Mask registers. Those with two sources are encoded as if 32 bytes wide, the others as if 16.
    KMOVW(0x00, 0x0F90, W.W0, Encoding.VEX, Access.BYTES_2),
    KMOVW_STORE(0x00, 0x0F91, W.W0, Encoding.VEX, Access.BYTES_2),
    KMOVW_FROM_GENERAL(0x00, 0x0F92, W.W0, Encoding.VEX, Access.BYTES_2),
    KMOVW_TO_GENERAL(0x00, 0x0F93, W.W0, Encoding.VEX, Access.BYTES_2),
    KNOTW(0x00, 0x0F44, W.W0, Encoding.VEX, Access.BYTES_2),
    KANDW(0x00, 0x0F41, W.W0, Encoding.VEX, Access.BYTES_2),
    KANDNW(0x00, 0x0F42, W.W0, Encoding.VEX, Access.BYTES_2),
    KORW(0x00, 0x0F45, W.W0, Encoding.VEX, Access.BYTES_2),
    KXORW(0x00, 0x0F47, W.W0, Encoding.VEX, Access.BYTES_2);

    private enum W {
        W0,
        W1,
        /** Clear under VEX and set under EVEX. */
        EVEX_W1
    }

    private enum Encoding {
        VEX,
        EVEX,
        BOTH
    }

    /** The size of a memory operand, which under EVEX is also the unit of a one-byte displacement. */
    private enum Access {
        /** A whole vector, or one element for every lane. */
        LANES,
        WHOLE,
        HALF,
        QUARTER,
        BYTES_1,
        BYTES_2,
        BYTES_4,
        BYTES_8,
        BYTES_16
    }

    static final int NO_DIGIT = -1;

    final int prefix;
    final int map;
    final int code;
    /** The part of the opcode that lies in the register field. */
    final int digit;

    private final W w;
    private final Encoding encoding;
    private final Access access;

    Opcode(int prefix, int opcode, W w, Encoding encoding, Access access) {
        this(prefix, opcode, w, encoding, access, NO_DIGIT);
    }

    Opcode(int prefix, int opcode, W w, Encoding encoding, Access access, int digit) {
        this.prefix = prefix == 0x66 ? 1 : prefix == 0xF3 ? 2 : prefix == 0xF2 ? 3 : 0;
        this.map = opcode >> 8 == 0x0F ? 1 : opcode >> 8 == 0x0F38 ? 2 : 3;
        this.code = opcode & 0xFF;
        this.digit = digit;
        this.w = w;
        this.encoding = encoding;
        this.access = access;
    }

    /** Whether AVX2 has it, mask instructions aside. */
    public boolean hasVex() {
        return encoding != Encoding.EVEX;
    }

    boolean isOnMasks() {
        return name().charAt(0) == 'K';
    }

    boolean hasEvex() {
        return encoding != Encoding.VEX;
    }

    boolean vexWide() {
        return w == W.W1;
    }

    boolean evexWide() {
        return w != W.W0;
    }

    boolean broadcasts() {
        return access == Access.LANES;
    }

    /** The size of the element that it broadcasts. */
    int elementBytes() {
        return evexWide() ? 8 : 4;
    }

    int memoryBytes(int vectorBytes) {
        return switch (access) {
            case LANES, WHOLE -> vectorBytes;
            case HALF -> vectorBytes / 2;
            case QUARTER -> vectorBytes / 4;
            case BYTES_1 -> 1;
            case BYTES_2 -> 2;
            case BYTES_4 -> 4;
            case BYTES_8 -> 8;
            case BYTES_16 -> 16;
        };
    }
}
