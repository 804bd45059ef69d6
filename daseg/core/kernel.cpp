// Convolution, ReLU, batch norm and a residual as one layer, on AMX or AVX-512 (see products.h).
// Images are channels-last bfloat16; parameters are float32, kernels laid out [out][row][column][in].
//
// A tile product multiplies 16 rows of 32 values into 16 rows of 16 sums. In a channels-last image
// the pixels under one kernel row are contiguous, so overlapping tile rows read them in place. A
// layer with fewer than 16 outputs computes a "group" of neighbouring pixels in each tile row.

#include <immintrin.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "products.h"

using Floats = std::vector<float>;

struct Layer {  // mirrored in kernel.py
  int64_t images, height, width, inputs, outputs, side, relu, batch_statistics;
  double eps, momentum;
  float *weight, *bias, *gamma, *beta, *running_mean, *running_var;
};

namespace {

constexpr int STRIP = 16;  // image rows handled at a time

long ceil_div(long a, long b) { return (a + b - 1) / b; }
__mmask16 first_lanes(long count) { return (1u << std::clamp(count, 0L, 16L)) - 1; }
__m512i widen(const bf16* p, __mmask16 m) { return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(m, p)); }
__m512 load(const bf16* p, __mmask16 m) { return (__m512)_mm512_slli_epi32(widen(p, m), 16); }
void store(bf16* p, __mmask16 m, __m512 v) { _mm256_mask_storeu_epi16(p, m, (__m256i)_mm512_cvtneps_pbh(v)); }
__m512 at(const float* values, long i) { return _mm512_loadu_ps(values + i); }
__m512 at(const Floats& values, long i) { return at(values.data(), i); }
void add_at(Floats& values, long i, __m512 v) { _mm512_storeu_ps(&values[i], at(values, i) + v); }

// Per-channel values, repeated so that any run of vectors can index them by lane.
Floats repeated(const float* values, long channels, float otherwise = 0) {
  Floats lanes(16 * channels, otherwise);
  for (long i = 0; values && i < 16; i++) std::copy_n(values, channels, &lanes[i * channels]);
  return lanes;
}

// Two running sums per channel. Threads are added in order, so a result repeats exactly.
struct Sums {
  long channels;
  std::vector<std::vector<double>> threads;
  explicit Sums(long channels) : channels(channels), threads(omp_get_max_threads(), std::vector<double>(2 * channels)) {}
  void take(Floats& first, Floats& second) {
    auto& mine = threads[omp_get_thread_num()];
    for (size_t i = 0; i + channels <= first.size(); i += channels)
      for (long c = 0; c < channels; c++) mine[c] += first[i + c], mine[channels + c] += second[i + c];
    std::fill(first.begin(), first.end(), 0), std::fill(second.begin(), second.end(), 0);
  }
  double total(int which, long channel) const {
    double sum = 0;
    for (auto& each : threads) sum += each[which * channels + channel];
    return sum;
  }
};

// Calls visit(offset, lane, mask, first sum, second sum) for every vector of an activation.
template <class Visit>
Sums each_vector(const Layer& l, Visit visit) {
  const long period = std::lcm(16, l.outputs), size = l.images * l.height * l.width * l.outputs, chunk = 512 * period;
  Sums sums(l.outputs);
#pragma omp parallel
  {
    Floats first(16 * l.outputs), second(16 * l.outputs);
    const Visit local = visit;  // what it captured then stays in registers
#pragma omp for schedule(static)
    for (long start = 0; start < size; start += chunk) {
      for (long lane = 0, end = std::min(size, start + chunk); lane < period; lane += 16) {
        __m512 a = {}, b = {};
        long i = start + lane;
        for (; i + 16 <= end; i += period) local(i, lane, 0xFFFF, a, b);
        if (i < end) local(i, lane, first_lanes(end - i), a, b);
        add_at(first, lane, a), add_at(second, lane, b);
      }
      sums.take(first, second);
    }
  }
  return sums;
}

struct Geometry : Layer {
  long group, blocks, depth, columns, pitch, strips;
  explicit Geometry(const Layer& l) : Layer(l) {
    group = std::max(1L, 16 / outputs);           // pixels in a tile row
    blocks = ceil_div(outputs, 16);               // tiles across the outputs
    depth = (group + side - 1) * inputs;          // values that a group reads under one kernel row
    columns = ceil_div(width, 16 * group);        // tiles across the image
    pitch = ceil_div((columns * 16 * group + 2) * inputs, 32) * 32 + 32;  // a padded row, with room to overread
    strips = ceil_div(height, STRIP);
  }
  long offset(long image, long row, long channels) const { return (image * height + row) * width * channels; }
  __mmask16 lanes(long pixel, long block) const {
    return first_lanes(std::min(group, width - pixel) * outputs - 16 * block);
  }
  // A strip of the input with its zero border. `rows` starts as zeros, and its sides stay so.
  void pad(const bf16* x, long image, long top, bf16* rows) const {
    for (long row = 0; row < STRIP + side - 1; row++) {
      const long source = top + row - side / 2;
      bf16* target = rows + row * pitch + side / 2 * inputs;
      if (source >= 0 && source < height) memcpy(target, x + offset(image, source, inputs), 2 * width * inputs);
      else memset(target, 0, 2 * width * inputs);
    }
  }
  // Calls visit(output, kernel row, kernel column, lane, depth of input 0) for each place of a weight in the tiles.
  template <class Visit>
  void each_tap(Visit visit) const {
    for (long pixel = 0; pixel < group; pixel++)
      for (long output = 0; output < outputs; output++)
        for (long row = 0; row < side; row++)
          for (long column = 0; column < side; column++)
            visit(output, row, column, pixel * outputs + output, (pixel + column) * inputs);
  }
};

// Weights as tiles [block][kernel row][depth / 2][lane][2]. `transposed` gives the input gradient's kernel.
std::vector<bf16> weight_tiles(const Geometry& g, bool transposed) {
  const long count = g.outputs * g.side * g.side * g.inputs, depth = 32 * ceil_div(g.depth, 32), taps = g.side * g.side;
  std::vector<bf16> rounded(count), tiles(g.blocks * g.side * depth * 16);
  for (long i = 0; i < count; i += 16)
    store(&rounded[i], first_lanes(count - i), _mm512_maskz_loadu_ps(first_lanes(count - i), g.weight + i));
  g.each_tap([&](long output, long row, long column, long lane, long start) {
    const long tap = row * g.side + column, stride = transposed ? taps * g.outputs : 1;
    const bf16* source = &rounded[transposed ? (taps - 1 - tap) * g.outputs + output : (output * taps + tap) * g.inputs];
    bf16* target = &tiles[(lane / 16 * g.side + row) * depth * 16 + lane % 16 * 2];
    for (long k = start; k < start + g.inputs; k++) target[k / 2 * 32 + k % 2] = source[(k - start) * stride];
  });
  return tiles;
}

// y = relu(x * weight + bias) · scale + shift + residual. Returns the sums of y and y² if `measure`.
template <bool measure>
Sums convolve(const Layer& l, bool transposed, const bf16* x, const float* scale, const float* shift,
              const bf16* residual, bf16* y) {
  const Geometry g(l);
  const std::vector<bf16> weights = weight_tiles(g, transposed);
  const Floats biases = repeated(l.bias, l.outputs), scales = repeated(scale, l.outputs, 1), shifts = repeated(shift, l.outputs);
  const __m512 floor = _mm512_set1_ps(l.relu ? 0 : -INFINITY);
  const Window window{g.side, g.depth, g.pitch, g.group * g.inputs};
  Sums sums(l.outputs);
#pragma omp parallel
  {
    [[maybe_unused]] Unit unit;
    std::vector<bf16> rows((STRIP + 2) * g.pitch);
    Floats first(16 * g.blocks), second(16 * g.blocks);
    alignas(64) float products[4][16][16];
#pragma omp for schedule(static)
    for (long item = 0; item < g.images * g.strips; item++) {
      const long image = item / g.strips, top = item % g.strips * STRIP, count = std::min<long>(STRIP, g.height - top);
      g.pad(x, image, top, rows.data());
      for (long row = 0; row < count; row += 4)
        for (long left = 0; left < g.width; left += 16 * g.group)
          for (long block = 0; block < g.blocks; block++) {
            const long step = g.group * g.outputs, groups = std::min(16L, ceil_div(g.width - left, g.group));
            multiply(window, groups, &rows[row * g.pitch + left * g.inputs], &weights[block * weights.size() / g.blocks], products);
            const __m512 bias = at(biases, 16 * block), a = at(scales, 16 * block), b = at(shifts, 16 * block);
            const __mmask16 full = g.lanes(left, block), last = g.lanes(left + (groups - 1) * g.group, block);
            __m512 sum = {}, squares = {};
            for (long r = 0; r < std::min(4L, count - row); r++) {
              long place = g.offset(image, top + row + r, g.outputs) + left * g.outputs + 16 * block;
              for (long i = 0; i < groups; i++, place += step) {
                const __mmask16 m = i + 1 < groups ? full : last;
                // With the floor first, a NaN passes through the maximum.
                __m512 v = _mm512_maskz_max_ps(m, floor, _mm512_load_ps(products[r][i]) + bias);
                if (measure) sum += v, squares += v * v;
                else v = residual ? v * a + b + load(residual + place, m) : v * a + b;
                store(y + place, m, v);
              }
            }
            if (measure) add_at(first, 16 * block, sum), add_at(second, 16 * block, squares);
          }
      if (measure) sums.take(first, second);
    }
  }
  return sums;
}

__m512i interleave(__m512i low, __m512i high) { return low | _mm512_slli_epi32(high, 16); }

void transpose(__m512i (&rows)[16]) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
  for (int round = 0; round < 4; round++) {  // four perfect shuffles
    __m512i next[16];
    for (int i = 0; i < 8; i++) {
      next[2 * i] = _mm512_permutex2var_epi32(rows[i], low, rows[i + 8]);
      next[2 * i + 1] = _mm512_permutex2var_epi32(rows[i], high, rows[i + 8]);
    }
    std::copy_n(next, 16, rows);
  }
}

// One tile of the output gradient as [lane][group][2]: an image row paired with the one half a strip below.
void gradient_tile(const Geometry& g, const bf16* dz, long image, long row, long left, long block, uint32_t* tile) {
  __m512i groups[16];
  for (long i = 0; i < 16; i++) {
    const long pixel = left + i * g.group;
    const bf16* p = dz + g.offset(image, row, g.outputs) + pixel * g.outputs + 16 * block;
    const __mmask16 m = g.lanes(pixel, block);
    groups[i] = interleave(widen(p, row < g.height ? m : 0),
                           widen(p + STRIP / 2 * g.width * g.outputs, row + STRIP / 2 < g.height ? m : 0));
  }
  transpose(groups);
  memcpy(tile, groups, sizeof groups);
}

// Here the sum runs over pixels, and the tile product takes its terms in pairs: hence the paired rows.
void weight_gradient(const Layer& l, const bf16* x, const bf16* dz, float* result) {
  const Geometry g(l);
  const long half = STRIP / 2, depth = 16 * ceil_div(g.depth, 16), plane = 16 * g.blocks * depth;
  const Window window{g.side, depth, g.pitch, g.group * g.inputs};
  std::vector<Floats> threads(omp_get_max_threads(), Floats(3 * plane));
#pragma omp parallel
  {
    [[maybe_unused]] Unit unit;
    std::vector<bf16> rows((STRIP + 2) * g.pitch);
    std::vector<uint32_t> pairs((half + 2) * g.pitch), gradients(half * g.columns * 256);
#pragma omp for schedule(static)
    for (long item = 0; item < g.images * g.strips; item++) {
      const long image = item / g.strips, top = item % g.strips * STRIP;
      g.pad(x, image, top, rows.data());
      for (long i = 0; i < (half + g.side - 1) * g.pitch; i += 16)
        _mm512_storeu_si512(&pairs[i], interleave(widen(&rows[i], 0xFFFF), widen(&rows[i + half * g.pitch], 0xFFFF)));
      for (long block = 0; block < g.blocks; block++) {
        for (long row = 0, tile = 0; row < half; row++)
          for (long left = 0; left < g.width; left += 16 * g.group)
            gradient_tile(g, dz, image, top + row, left, block, &gradients[256 * tile++]);
        float* sums = &threads[omp_get_thread_num()][16 * block * depth];
        for (long k = 0; k < depth; k += 16)
          accumulate(window, half, ceil_div(g.width, g.group), &pairs[k], gradients.data(), sums + k, plane);
      }
    }
  }
  std::fill_n(result, g.outputs * g.side * g.side * g.inputs, 0);
  for (const Floats& sums : threads)
    g.each_tap([&](long output, long row, long column, long lane, long start) {
      float* target = result + ((output * g.side + row) * g.side + column) * g.inputs;
      for (long i = 0; i < g.inputs; i++) target[i] += sums[row * plane + lane * depth + start + i];
    });
}

}  // namespace

extern "C" {

bool enable() { return claim_unit(); }

// `activation` keeps what the norm reads, for the backward pass or the batch's statistics; without it
// the layer is one pass. `statistics` receives the mean and the inverse deviation that were used.
void forward(const Layer& l, const bf16* x, const bf16* residual, bf16* activation, float* statistics, bf16* y) {
  if (!l.gamma) return void(convolve<false>(l, false, x, nullptr, nullptr, residual, y));
  const long channels = l.outputs;
  const double count = l.images * l.height * l.width;
  const Sums sums = activation ? convolve<true>(l, false, x, nullptr, nullptr, nullptr, activation) : Sums(channels);
  Floats scale(channels), shift(channels);
  for (long c = 0; c < channels; c++) {
    double mean = l.running_mean[c], variance = l.running_var[c];
    if (l.batch_statistics) {
      mean = sums.total(0, c) / count, variance = std::max(sums.total(1, c) / count - mean * mean, 0.0);
      l.running_mean[c] += l.momentum * (mean - l.running_mean[c]);
      l.running_var[c] += l.momentum * (variance * count / (count - 1) - l.running_var[c]);
    }
    statistics[c] = mean, statistics[channels + c] = 1 / std::sqrt(variance + l.eps);
    scale[c] = l.gamma[c] * statistics[channels + c], shift[c] = l.beta[c] - mean * scale[c];
  }
  if (!activation) return void(convolve<false>(l, false, x, scale.data(), shift.data(), residual, y));
  const Floats a = repeated(scale.data(), channels), b = repeated(shift.data(), channels);
  each_vector(l, [=, a = a.data(), b = b.data()](long i, long lane, __mmask16 m, __m512&, __m512&) {
    const __m512 v = load(activation + i, m) * at(a, lane) + at(b, lane);
    store(y + i, m, residual ? v + load(residual + i, m) : v);
  });
}

// `dz` is scratch space of the output's size. `dvectors` receives the gradients of bias, gamma and beta.
// A layer without a norm has no ReLU either. `dx` and `dweight` may be null.
void backward(const Layer& l, const bf16* x, const bf16* activation, const float* statistics, const bf16* dy,
              bf16* dz, bf16* dx, float* dweight, float* dvectors) {
  const long channels = l.outputs;
  const double count = l.images * l.height * l.width;
  const Floats means = repeated(l.gamma ? statistics : nullptr, channels);
  const Sums sums = each_vector(l, [=, means = means.data()](long i, long lane, __mmask16 m, __m512& sum, __m512& moment) {
    const __m512 gradient = load(dy + i, m);
    sum += gradient;
    if (activation) moment += gradient * (load(activation + i, m) - at(means, lane));
  });
  for (long c = 0; c < channels; c++) dvectors[c] = dvectors[2 * channels + c] = sums.total(0, c);
  if (l.gamma) {
    Floats gain(channels), slope(channels), offset(channels);
    for (long c = 0; c < channels; c++) {
      const double inverse = statistics[channels + c];
      dvectors[channels + c] = sums.total(1, c) * inverse, gain[c] = l.gamma[c] * inverse;
      if (!l.batch_statistics) continue;
      slope[c] = -gain[c] * inverse * dvectors[channels + c] / count;
      offset[c] = -gain[c] * sums.total(0, c) / count - slope[c] * statistics[c];
    }
    const Floats a = repeated(gain.data(), channels), b = repeated(slope.data(), channels), d = repeated(offset.data(), channels);
    const Sums through = each_vector(l, [=, a = a.data(), b = b.data(), d = d.data()](long i, long lane, __mmask16 m, __m512& sum, __m512&) {
      const __m512 value = load(activation + i, m);
      const __mmask16 open = l.relu ? _mm512_cmp_ps_mask(value, __m512{}, _CMP_GT_OQ) : m;
      const __m512 gradient = _mm512_maskz_mov_ps(open, load(dy + i, m) * at(a, lane) + value * at(b, lane) + at(d, lane));
      sum += gradient;
      store(dz + i, m, gradient);
    });
    for (long c = 0; c < channels; c++) dvectors[c] = through.total(0, c);
    dy = dz;
  }
  if (dweight) weight_gradient(l, x, dy, dweight);
  Layer back = l;
  back.inputs = l.outputs, back.outputs = l.inputs, back.relu = false, back.bias = nullptr;
  if (dx) convolve<false>(back, true, dy, nullptr, nullptr, nullptr, dx);
}

// 2×2 max-pooling of `rows` × `width` windows. With `dy`, writes the input's gradient to `y` instead.
void halve(long rows, long width, long channels, const bf16* x, const bf16* dy, bf16* y) {
#pragma omp parallel for schedule(static)
  for (long row = 0; row < rows; row++)
    for (long column = 0; column < width; column++)
      for (long c = 0; c < channels; c += 16) {
        const __mmask16 m = first_lanes(channels - c);
        const long pooled = (row * width + column) * channels + c, top = (4 * row * width + 2 * column) * channels + c;
        const long places[4] = {top, top + channels, top + 2 * width * channels, top + (2 * width + 1) * channels};
        __m512 values[4], peak = _mm512_set1_ps(-INFINITY);
        for (int i = 0; i < 4; i++) values[i] = load(x + places[i], m), peak = _mm512_max_ps(peak, values[i]);
        if (!dy) store(y + pooled, m, peak);
        for (int i = 0, unclaimed = m; dy && i < 4; i++) {
          const __mmask16 wins = _mm512_mask_cmp_ps_mask(unclaimed, values[i], peak, _CMP_EQ_OQ);
          _mm256_mask_storeu_epi16(y + places[i], m, _mm256_maskz_loadu_epi16(wins, dy + pooled));
          unclaimed &= ~wins;
        }
      }
}

// Deals each pixel of `quads` out to 2×2 pixels of `joined`, beside those of `skip`; or gathers them back.
void join(long rows, long width, long channels, bool reverse, bf16* quads, bf16* skip, bf16* joined) {
#pragma omp parallel for schedule(static)
  for (long row = 0; row < 2 * rows; row++)
    for (long column = 0; column < 2 * width; column++) {
      const long pixel = row * 2 * width + column, quad = 4 * (row / 2 * width + column / 2) + row % 2 * 2 + column % 2;
      bf16* parts[2] = {quads + quad * channels, skip + pixel * channels};
      for (long part = 0; part < 2; part++)
        for (long c = 0; c < channels; c += 16) {
          const __mmask16 m = first_lanes(channels - c);
          bf16 *apart = parts[part] + c, *together = joined + (2 * pixel + part) * channels + c;
          _mm256_mask_storeu_epi16(reverse ? apart : together, m, _mm256_maskz_loadu_epi16(m, reverse ? together : apart));
        }
    }
}
}
