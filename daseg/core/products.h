// The two matrix products of kernel.cpp: on AMX tiles, or on AVX-512 vectors where there are none.
// Both units take bfloat16 terms in pairs and sum in float32, so they share one layout.

#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

using bf16 = uint16_t;

struct Window {  // how a kernel lies over padded image rows; all in values
  long side, depth, pitch, stride;
};

#ifdef __AMX_TILE__

// Linux hands out the tile registers on request (ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA).
inline bool claim_unit() { return syscall(SYS_arch_prctl, 0x1023, 18) == 0; }

// The tile intrinsics do not tell the compiler which memory they touch.
inline void fence() { asm volatile("" ::: "memory"); }

struct Unit {  // all eight tiles at their full size, while this lives
  Unit() {
    alignas(64) uint8_t config[64] = {1};
    for (int tile = 0; tile < 8; tile++) config[16 + 2 * tile] = 64, config[48 + tile] = 16;
    asm volatile("ldtilecfg %0" ::"m"(config));
  }
  ~Unit() { _tile_release(); }
};

// The sums of four image rows, at least `groups` of 16 wide.
inline void multiply(const Window w, long groups, const bf16* pixels, const bf16* weights, float (&sums)[4][16][16]) {
  const long bytes = 2 * w.stride;
  fence();
  _tile_zero(0); _tile_zero(1); _tile_zero(2); _tile_zero(3);
  for (long row = 0; row < w.side; row++)
    for (long k = 0; k < w.depth; k += 32, weights += 512) {
      const bf16* p = pixels + row * w.pitch + k;
      _tile_loadd(7, weights, 64);
      _tile_loadd(4, p, bytes);               _tile_dpbf16ps(0, 4, 7);
      _tile_loadd(5, p + w.pitch, bytes);     _tile_dpbf16ps(1, 5, 7);
      _tile_loadd(6, p + 2 * w.pitch, bytes); _tile_dpbf16ps(2, 6, 7);
      _tile_loadd(4, p + 3 * w.pitch, bytes); _tile_dpbf16ps(3, 4, 7);
    }
  _tile_stored(0, sums[0], 64); _tile_stored(1, sums[1], 64); _tile_stored(2, sums[2], 64); _tile_stored(3, sums[3], 64);
  fence();
}

// Adds gradients × pixels, over `rows` of `groups`, to 16 × 16 sums for each kernel row, `plane` apart.
inline void accumulate(const Window w, long rows, long groups, const uint32_t* pairs, const uint32_t* gradients,
                       float* sums, long plane) {
  const long bytes = 4 * w.stride, line = 4 * w.depth;
  fence();
  _tile_loadd(0, sums, line); _tile_loadd(1, sums + plane, line); _tile_loadd(2, sums + 2 * plane, line);
  for (long row = 0; row < rows; row++)
    for (long group = 0; group < groups; group += 16, gradients += 256) {
      const uint32_t* p = pairs + row * w.pitch + group * w.stride;
      _tile_loadd(7, gradients, 64);
      _tile_loadd(4, p, bytes); _tile_dpbf16ps(0, 7, 4);
      if (w.side == 1) continue;
      _tile_loadd(5, p + w.pitch, bytes);     _tile_dpbf16ps(1, 7, 5);
      _tile_loadd(6, p + 2 * w.pitch, bytes); _tile_dpbf16ps(2, 7, 6);
    }
  _tile_stored(0, sums, line); _tile_stored(1, sums + plane, line); _tile_stored(2, sums + 2 * plane, line);
  fence();
}

#else

#define EACH(index, count) _Pragma("GCC unroll 16") for (int index = 0; index < count; index++)

inline bool claim_unit() { return true; }
struct Unit {};

inline __m512bh pairs_at(const void* p) { return (__m512bh)_mm512_loadu_si512(p); }
inline __m512bh one_pair(const void* p) {
  int32_t pair;
  memcpy(&pair, p, sizeof pair);
  return (__m512bh)_mm512_set1_epi32(pair);
}

inline void multiply(const Window w, long groups, const bf16* pixels, const bf16* weights, float (&sums)[4][16][16]) {
  const long tiles = (w.depth + 31) / 32;
  for (long first = 0; first < groups; first += 4) {
    __m512 block[4][4];
    EACH(r, 4) EACH(i, 4) block[r][i] = _mm512_setzero_ps();
    for (long row = 0; row < w.side; row++) {
      const bf16 *p = pixels + row * w.pitch + first * w.stride, *weight = weights + row * tiles * 512;
      for (const bf16* end = p + w.depth; p < end; p += 2, weight += 32) {
        const __m512bh lanes = pairs_at(weight);
        EACH(r, 4) EACH(i, 4) block[r][i] = _mm512_dpbf16_ps(block[r][i], lanes, one_pair(p + r * w.pitch + i * w.stride));
      }
    }
    EACH(r, 4) EACH(i, 4) _mm512_store_ps(sums[r][first + i], block[r][i]);
  }
}

template <int side, int lanes>  // as many lanes at a time as the registers hold
void accumulate_lanes(const Window w, long rows, long groups, const uint32_t* pairs, const uint32_t* gradients,
                      float* sums, long plane) {
  const long tiles = (groups + 15) / 16;
  for (long first = 0; first < 16; first += lanes) {
    __m512 block[side][lanes];
    EACH(r, side) EACH(i, lanes) block[r][i] = _mm512_loadu_ps(sums + r * plane + (first + i) * w.depth);
    for (long row = 0; row < rows; row++)
      for (long group = 0; group < groups; group++) {
        const uint32_t* gradient = gradients + (row * tiles + group / 16) * 256 + first * 16 + group % 16;
        __m512bh pixels[side];
        EACH(r, side) pixels[r] = pairs_at(pairs + (row + r) * w.pitch + group * w.stride);
        EACH(i, lanes) EACH(r, side) block[r][i] = _mm512_dpbf16_ps(block[r][i], pixels[r], one_pair(gradient + 16 * i));
      }
    EACH(r, side) EACH(i, lanes) _mm512_storeu_ps(sums + r * plane + (first + i) * w.depth, block[r][i]);
  }
}

inline void accumulate(const Window w, long rows, long groups, const uint32_t* pairs, const uint32_t* gradients,
                       float* sums, long plane) {
  (w.side == 1 ? accumulate_lanes<1, 16> : accumulate_lanes<3, 8>)(w, rows, groups, pairs, gradients, sums, plane);
}

#endif
