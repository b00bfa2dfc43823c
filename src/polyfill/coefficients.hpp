#pragma once

// Written by tools/derive_coefficients.py.

#include <cstdint>

#include "polyfill/lanes.hpp"

namespace cubist::polyfill::tables {

/// exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2.
/// Off by 0.24 and 0.17 ULP.
inline constexpr Table<double> exp_tail{
    {0x1.fffffep-2, 0x1.5554aep-3, 0x1.555712p-5, 0x1.122912p-7, 0x1.6b7946p-10},
    {0x1.0000000000005p-1, 0x1.555555555553dp-3, 0x1.55555555520bfp-5, 0x1.1111111118027p-7,
     0x1.6c16c17f4d967p-10, 0x1.a01a017ac1d3dp-13, 0x1.a019a62f8d4fp-16, 0x1.71de7a6b5fa52p-19,
     0x1.28a31158ea621p-22, 0x1.ae82a60c99f9cp-26}};

/// exp2(r) = 1 + r P(r), for |r| <= 1/2.
/// Off by 0.066 and 0.048 ULP.
inline constexpr Table<double> exp2_tail{
    {0x1.62e43p-1, 0x1.ebfbd6p-3, 0x1.c6af76p-5, 0x1.3b3208p-7, 0x1.5f0b86p-10, 0x1.3eb4cep-13},
    {0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a4p-3, 0x1.c6b08d704a127p-5, 0x1.3b2ab6fba01b2p-7,
     0x1.5d87fe78a000dp-10, 0x1.4309130ebe987p-13, 0x1.ffcbfc5e6bf87p-17, 0x1.62bfc7d7dd0b8p-20,
     0x1.b5253544cd83fp-24, 0x1.e61af3c72f122p-28, 0x1.e9559a1f5a43cp-32}};

/// sinh(r) = r + r^3 P(r^2).
/// Off by 0.00088 and 0.0024 ULP.
inline constexpr Table<double> sinh_tail{
    {0x1.555556p-3, 0x1.110fep-7, 0x1.a29386p-13},
    {0x1.5555555555559p-3, 0x1.111111110f638p-7, 0x1.a01a01b017414p-13, 0x1.71ddf7cccce63p-19,
     0x1.af5fb94b02af4p-26}};

/// cosh(r) = 1 + r^2 P(r^2).
/// Off by 0.0017 and 0.032 ULP.
inline constexpr Table<double> cosh_tail{
    {0x1p-1, 0x1.5554e4p-5, 0x1.6d5182p-10},
    {0x1.000000000000cp-1, 0x1.555555554fdd8p-5, 0x1.6c16c18619288p-10, 0x1.a019957778026p-16,
     0x1.28b1434b687e3p-22}};

/// log(1 + f) = f + f^2 P(f), for 1 + f within a factor of sqrt(2) of 1.
/// Off by 0.51 and 0.076 ULP.
inline constexpr Table<double> log_tail{
    {-0x1.fffffap-2, 0x1.5556f4p-2, -0x1.0004bp-2, 0x1.98d2b2p-3, -0x1.535a0cp-3, 0x1.3182cep-3,
     -0x1.251696p-3, 0x1.65fc36p-4},
    {-0x1.0000000000003p-1, 0x1.5555555555519p-2, -0x1.fffffffffdeep-3,  0x1.99999999a1d9bp-3,
     -0x1.55555556e29fp-3,  0x1.2492492226046p-3, -0x1.fffffef66becep-4, 0x1.c71c71e3ed93bp-4,
     -0x1.9999c91969bf5p-4, 0x1.745d43e7ea802p-4, -0x1.555072258b298p-4, 0x1.3b0adc472a796p-4,
     -0x1.24dc7803f86a9p-4, 0x1.11d77b345707dp-4, -0x1.fb6a5befcb1bfp-5, 0x1.cfbc7e564659dp-5,
     -0x1.d1726c295e73cp-5, 0x1.0b54b0947b8dep-4, -0x1.eb07ba4afd808p-5, 0x1.ab7af7072d945p-6}};

/// atanh(s) = s + s^3 / 3 + s^5 P(s^2), for |s| <= 0.172.
/// Off by 0.00014 and 0.0001 ULP.
inline constexpr Table<double> atanh_tail{
    {0x1.999ap-3, 0x1.245282p-3, 0x1.dfa076p-4},
    {0x1.9999999999b3p-3, 0x1.2492492457d7bp-3, 0x1.c71c722d62836p-4, 0x1.745ce9e4fa1dfp-4,
     0x1.3b1eebb5de8bcp-4, 0x1.0f7ff21c5d66fp-4, 0x1.0e425783238e1p-4}};

/// sin(r) = r + r^3 P(r^2), for |r| <= pi/4.
/// Off by 0.07 and 0.038 ULP.
inline constexpr Table<double> sin_tail{
    {-0x1.555544p-3, 0x1.1106cap-7, -0x1.991e08p-13},
    {-0x1.5555555555547p-3, 0x1.111111110f576p-7, -0x1.a01a019bae1fcp-13, 0x1.71de351f8ddc6p-19,
     -0x1.ae5e20023d103p-26, 0x1.5d7e5af4cf61p-33}};

/// cos(r) = 1 + r^2 P(r^2), for |r| <= pi/4.
/// Off by 0.0024 and 0.00062 ULP.
inline constexpr Table<double> cos_tail{
    {-0x1p-1, 0x1.55554ap-5, -0x1.6c0c16p-10, 0x1.99df46p-16},
    {-0x1p-1, 0x1.5555555555549p-5, -0x1.6c16c16c14bf2p-10, 0x1.a01a019c2ab1ap-16,
     -0x1.27e4f7aa54c4fp-22, 0x1.1ee9abf87a688p-29, -0x1.8f8df1ebc23a7p-37}};

/// sin(pi d) / pi = d + d^3 P(d^2), for |d| <= 1/2.
/// Off by 0.11 and 0.0031 ULP.
inline constexpr Table<double> sinpi_tail{
    {-0x1.a51a5ap+0, 0x1.9f993cp-1, -0x1.8607dp-3, 0x1.95019ap-6},
    {-0x1.a51a6625307d3p+0, 0x1.9f9cb402bc429p-1, -0x1.86a8e4720a1ddp-3, 0x1.ac6805cc89ba8p-6,
     -0x1.33816997c68e1p-9, 0x1.3746a18906697p-13, -0x1.d3e6a54463b82p-18, 0x1.07438fbd6bd07p-22}};

/// asin(s) = s + s^3 P(s^2), for |s| <= 1/2.
/// Off by 0.081 and 0.13 ULP.
inline constexpr Table<double> asin_tail{
    {0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6, 0x1.5959aap-5},
    {0x1.555555555539p-3, 0x1.333333336e805p-4, 0x1.6db6db427aecap-5, 0x1.f1c72c38be922p-6,
     0x1.6e89f44657cb5p-6, 0x1.1c6be14334b4bp-6, 0x1.c6fdc9916da16p-7, 0x1.8ec2c7e86011ep-7,
     0x1.abd12876bf37ap-8, 0x1.3ff36ea60ffbfp-6, -0x1.09d13b5a25d5bp-6, 0x1.056cc4887802cp-5}};

/// atan(q) = q + q^3 P(q^2), for |q| <= 1.
/// Off by 0.28 and 0.042 ULP.
inline constexpr Table<double> atan_tail{
    {-0x1.5554dcp-2, 0x1.9978eep-3, -0x1.230abp-3, 0x1.b4dfdcp-4, -0x1.3553f6p-4, 0x1.61f768p-5,
     -0x1.0c243p-6, 0x1.7ec274p-9},
    {-0x1.5555555555526p-2, 0x1.99999999955b5p-3,  -0x1.249249237f5cp-3,   0x1.c71c717fd05e3p-4,
     -0x1.745d11ae82bep-4,  0x1.3b13669ab3003p-4,  -0x1.110e512a8e90ep-4,  0x1.e1bba68db8bc8p-5,
     -0x1.ae5e7332c79bcp-5, 0x1.82dad8b1c972bp-5,  -0x1.59a400fb5b9d5p-5,  0x1.2c2e5ea0d41a5p-5,
     -0x1.e9fa0dfc902eep-6, 0x1.683cc3d94c077p-6,  -0x1.c78fb8258f47dp-7,  0x1.d7b8fc0b97bc4p-8,
     -0x1.7a3960d26408fp-9, 0x1.b3fa68cb444aap-11, -0x1.3f35e9c25191ap-13, 0x1.bbeceb6edb917p-17}};

/// m^(-1/3) = P(m) roughly, for m within a factor of sqrt(2) of 1.
/// Off by 6.3e+02 and 5.2e+10 ULP.
inline constexpr Table<double> inverse_cbrt{
    {0x1.dfdfbap+0, -0x1.dc9decp+0, 0x1.8fad3ep+0, -0x1.67997p-1, 0x1.06e118p-3},
    {0x1.ffc8e3964b68fp+0, -0x1.3e30be86b32ep+1, 0x1.656382d7b909p+1, -0x1.e5e505452933fp+0,
     0x1.66c0aa5117f2fp-1, -0x1.ba97b9b977777p-4}};

/// erfc(x) = (1 - w / 8)^8, for w = x + x P(x), until erf(x) rounds to 1.
/// Off by 0.13 and 0.15 ULP.
inline constexpr Table<double> erfc_root{
    {0x1.06eba8p-3, 0x1.1d34b6p-1, 0x1.11d4ccp-6, -0x1.afdadp-5, -0x1.864ae2p-10, 0x1.0cbea8p-8,
     -0x1.746f6ap-11, 0x1.41867p-15},
    {0x1.06eba8214db68p-3,   0x1.1d34a60108fafp-1,   0x1.11f29c67daa16p-6,  -0x1.b028f56bfc0ap-5,
     -0x1.6bfcab62e7a77p-10, 0x1.01c6364af913ep-8,   -0x1.1033f0da82cfp-11, -0x1.e29d3ac5f42d7p-14,
     0x1.5af19389b6e55p-14,  -0x1.a8dfd406ba336p-16, 0x1.1471f05fd672cp-22, 0x1.ee3c53a5cfc35p-19,
     -0x1.cac13cb4d92cfp-20, 0x1.d9d1cf97eec13p-23,  0x1.7738a80adb979p-23, -0x1.2b13327eb1c9p-23,
     0x1.f4b74c1e19f22p-25,  -0x1.27d0b9a78b597p-26, 0x1.0782fcbbecf26p-28, -0x1.67040228db5d7p-31,
     0x1.726a49d21ed5bp-34,  -0x1.18f0b9a92f34ep-37, 0x1.27dd356e3660cp-41, -0x1.829c7103b0bfcp-46,
     0x1.d80db1e9c608cp-52}};

/// (1 + 2x) exp(x^2) erfc(x) = 1 + u P(u - 1/2), for u = x / (x + 3).
/// Off by 0.13 and 0.087 ULP.
inline constexpr Table<double> scaled_erfc{
    {0x1.03148cp-1, -0x1.8df4dp+0, 0x1.5d4088p+1, -0x1.b0fd22p+1, 0x1.7974fap+1, -0x1.86d184p+0,
     0x1.721c56p-8, 0x1.48a04ap-1, -0x1.02ba6ap-2, -0x1.0dc6d4p-2},
    {0x1.03148b5f9261dp-1,   -0x1.8df4cdbd61a94p+0, 0x1.5d40a2324c5aep+1, -0x1.b0fdddbee470ap+1,
     0x1.79703b4381ff7p+1,   -0x1.86984b2e1633cp+0, 0x1.238721773cf6fp-7, 0x1.426c151f9933fp-1,
     -0x1.2b7898bb4aafp-2,   -0x1.b58ad250243b1p-3, 0x1.b202ed65185dfp-3, 0x1.6ac334bcab07ep-4,
     -0x1.17b57fe646078p-3,  -0x1.cbd8347667dacp-5, 0x1.695ff33eb542ap-4, 0x1.9f3a856f28394p-5,
     -0x1.bc31a7c4285ddp-5,  -0x1.9bdffa945f0dcp-5, 0x1.a2cc8170027d5p-6, 0x1.611fec75086edp-5,
     -0x1.6a0cfadf921ffp-10, -0x1.6be66f84b81c4p-6, -0x1.0e211814aed0dp-7}};

/// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, for x >= 6.
/// Off by 0.0027 and 0.019 ULP.
inline constexpr Table<double> stirling_tail{
    {0x1.555554p-4, -0x1.6bfbe8p-9, 0x1.8bef08p-11},
    {0x1.5555555555548p-4, -0x1.6c16c16b86fcap-9, 0x1.a019fe212481cp-11, -0x1.381118c527062p-11,
     0x1.b875ba9ced6a1p-11, -0x1.e1237dd4b289fp-10, 0x1.12beb57976aecp-8}};

/// lgamma(x) = (x - 1)(x - 2) P(x - 3/2), for x from 3/4 to 5/2.
/// Off by 0.53 and 0.31 ULP.
inline constexpr Table<double> lgamma_near_zeros{
    {0x1.eeb95cp-2, -0x1.2aedp-3, 0x1.01aec2p-4, -0x1.007e1p-5, 0x1.13548ap-6, -0x1.3442d4p-7,
     0x1.61c048p-8, -0x1.b057acp-9, 0x1.12ed64p-9, -0x1.00a922p-10, 0x1.71ad3cp-12, -0x1.2f116p-11,
     0x1.4fbedcp-11, -0x1.d310fap-13},
    {0x1.eeb95b094c191p-2,  -0x1.2aed059bd608ap-3,  0x1.01af62a292afp-4,    -0x1.007aa83cee2d5p-5,
     0x1.1334235268246p-6,  -0x1.34dbda1475eedp-7,  0x1.64f0665a4535ap-8,   -0x1.a503524a30ad8p-9,
     0x1.f814b59b70136p-10, -0x1.313e85bb68f7dp-10, 0x1.750b13d62bbaep-11,  -0x1.cb45ef7aa4553p-12,
     0x1.1c71f4b3bf3ecp-12, -0x1.622a00229b1f8p-13, 0x1.bb3108eac2057p-14,  -0x1.168144174b409p-14,
     0x1.5d6c84bdd535fp-15, -0x1.b5531fd1dc429p-16, 0x1.1c19815dc16edp-16,  -0x1.81feb69535396p-17,
     0x1.c1d1b65bb3e1dp-18, -0x1.725a6b1dd4576p-19, 0x1.28e13c676b54fp-19,  -0x1.d5d879854f48ap-19,
     0x1.46a1e8ea8c897p-19, 0x1.135a90d6ea0e4p-22,  -0x1.e0cb4080291ccp-21, -0x1.2f9ef233b3e7bp-22,
     0x1.b2d68eef76f7ep-21, -0x1.bf708b696a46fp-22, 0x1.37e2e328b29f8p-24}};

/// The parts of pi / 2.
inline constexpr Table<double> half_pi{
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}};

/// The parts of log(2); the first part times any exponent is exact.
inline constexpr Table<double> ln2{{0x1.62e4p-1, 0x1.7f7d1cp-20},
                                   {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43}};

/// The parts of log10(2).
inline constexpr Table<double> log10_of_2{{0x1.344136p-2, -0x1.ec10cp-27},
                                          {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59}};

/// The parts of 1 / 3.
inline constexpr Table<double> one_third{{0x1.555556p-2, -0x1.555556p-27},
                                         {0x1.5555555555555p-2, 0x1.5555555555555p-56}};

/// The parts of (log(2 pi) - 1) / 2.
inline constexpr Table<double> stirling_constant{{0x1.acfe3ap-2, -0x1.e6d052p-27},
                                                 {0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56}};

/// The bits of 2 / pi, from the word before the point.
inline constexpr Table<std::uint64_t> two_over_pi{
    {0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
     0xFE5163AB},
    {0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041,
     0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E,
     0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B,
     0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
     0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB}};

}  // namespace cubist::polyfill::tables
