#include "containers/codecs.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <bit>

namespace rea::containers {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t largest_dictionary = 300 << 20;
constexpr std::string_view lz4_legacy_magic = "\x02\x21\x4c\x18";

struct Step {
  size_t consumed, produced;
  bool has_ended;
};

// Takes some input and gives some output. Throws `unsupported_target` at damage.
using Decoder = std::function<Step(Bytes input, std::span<uint8_t> output)>;

template <class State>
std::shared_ptr<State> state_ended_by(auto end) {
  return {new State{}, [end](State* state) {
            end(state);
            delete state;
          }};
}

Decoder zlib_decoder(int window_bits) {
  const auto stream = state_ended_by<z_stream>(inflateEnd);
  if (inflateInit2(stream.get(), window_bits) != Z_OK) throw std::bad_alloc();
  return [stream](Bytes input, std::span<uint8_t> output) {
    stream->next_in = input.data();
    stream->avail_in = input.size();
    stream->next_out = output.data();
    stream->avail_out = output.size();
    const int status = inflate(stream.get(), Z_NO_FLUSH);
    const Step step{input.size() - stream->avail_in, output.size() - stream->avail_out, status == Z_STREAM_END};
    // What came out before the damage is given first: the next step fails again.
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR || step.produced != 0) return step;
    const std::string_view cause = stream->msg != nullptr ? stream->msg : "it needs a dictionary";
    throw damaged(std::string(cause == "incorrect data check" ? "bad checksum" : cause));
  };
}

Decoder lzma_decoder(bool is_xz) {
  const auto stream = state_ended_by<lzma_stream>(lzma_end);
  if ((is_xz ? lzma_stream_decoder(stream.get(), largest_dictionary, 0)
             : lzma_alone_decoder(stream.get(), largest_dictionary)) != LZMA_OK)
    throw std::bad_alloc();
  return [stream, status = LZMA_OK](Bytes input, std::span<uint8_t> output) mutable {
    stream->next_in = input.data();
    stream->avail_in = input.size();
    stream->next_out = output.data();
    stream->avail_out = output.size();
    if (status == LZMA_OK) status = lzma_code(stream.get(), LZMA_RUN);
    const Step step{input.size() - stream->avail_in, output.size() - stream->avail_out, status == LZMA_STREAM_END};
    if (status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR || step.produced != 0) return step;
    throw damaged(status == LZMA_MEMLIMIT_ERROR ? fmt::format("its dictionary is over {} MiB", largest_dictionary >> 20)
                  : status == LZMA_OPTIONS_ERROR ? "unknown options"
                                                 : "corrupt data or a bad checksum");
  };
}

Decoder bzip2_decoder() {
  const auto stream = state_ended_by<bz_stream>(BZ2_bzDecompressEnd);
  if (BZ2_bzDecompressInit(stream.get(), 0, 0) != BZ_OK) throw std::bad_alloc();
  return [stream](Bytes input, std::span<uint8_t> output) {
    stream->next_in = const_cast<char*>(as_text(input).begin());
    stream->avail_in = input.size();
    stream->next_out = reinterpret_cast<char*>(output.data());
    stream->avail_out = output.size();
    const int status = BZ2_bzDecompress(stream.get());
    if (status != BZ_OK && status != BZ_STREAM_END) throw damaged("corrupt data or a bad checksum");
    return Step{input.size() - stream->avail_in, output.size() - stream->avail_out, status == BZ_STREAM_END};
  };
}

Decoder zstd_decoder() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return [context](Bytes input, std::span<uint8_t> output) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context.get(), &to, &from);
    if (ZSTD_isError(status) != 0) throw damaged(ZSTD_getErrorName(status));
    return Step{from.pos, to.pos, status == 0};
  };
}

Decoder lz4_decoder() {
  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const std::shared_ptr<LZ4F_dctx> context(created, LZ4F_freeDecompressionContext);
  return [context](Bytes input, std::span<uint8_t> output) {
    Step step{input.size(), output.size()};
    const size_t status =
        LZ4F_decompress(context.get(), output.data(), &step.produced, input.data(), &step.consumed, nullptr);
    if (LZ4F_isError(status) != 0) throw damaged(LZ4F_getErrorName(status));
    step.has_ended = status == 0;
    return step;
  };
}

// Linux kernels use this form. It has no end mark, so it ends where what follows is no block.
constexpr size_t lz4_legacy_block = 8 << 20;
Decoder lz4_legacy_decoder() {
  return [is_first = true](Bytes input, std::span<uint8_t> output) mutable {
    ByteReader reader(input, "LZ4 block");
    const bool had_none = std::exchange(is_first, false);
    if (had_none) reader.take(lz4_legacy_magic.size());
    const uint32_t size = reader.remaining() < 4 ? 0 : reader.u32();
    const int produced =
        size > reader.remaining()
            ? -1
            : LZ4_decompress_safe(as_text(reader.take(size)).begin(), reinterpret_cast<char*>(output.data()),
                                  static_cast<int>(size), static_cast<int>(output.size()));
    if (produced <= 0 && had_none) throw damaged("corrupt data");
    if (produced <= 0) return Step{0, 0, true};
    return Step{reader.offset(), static_cast<size_t>(produced), produced != lz4_legacy_block};
  };
}

Decoder decoder_for(Codec codec, bool is_legacy) {
  switch (codec) {
    case Codec::gzip:
      return zlib_decoder(MAX_WBITS + 16);
    case Codec::zlib:
      return zlib_decoder(MAX_WBITS);
    case Codec::deflate:
      return zlib_decoder(-MAX_WBITS);
    case Codec::xz:
    case Codec::lzma:
      return lzma_decoder(codec == Codec::xz);
    case Codec::zstd:
      return zstd_decoder();
    case Codec::bzip2:
      return bzip2_decoder();
    case Codec::lz4:
      return is_legacy ? lz4_legacy_decoder() : lz4_decoder();
  }
  std::unreachable();
}

void decode_one(Codec codec, Bytes input, uint64_t limit, const std::function<void(Bytes)>& sink, Decoded& result) {
  constexpr size_t usual_chunk = 128 << 10, most_input = 1 << 30;
  const bool is_legacy = codec == Codec::lz4 && has_at(input, result.consumed, lz4_legacy_magic);
  const size_t chunk = is_legacy ? lz4_legacy_block : usual_chunk;
  const auto output = std::make_unique_for_overwrite<uint8_t[]>(chunk);
  const Decoder decoder = decoder_for(codec, is_legacy);
  for (Step step{}; !step.has_ended;) {
    step = decoder(clipped(input, result.consumed, most_input), {output.get(), chunk});
    if (step.consumed == 0 && step.produced == 0 && !step.has_ended) throw damaged("truncated");
    result.is_over_limit = step.produced > limit - result.produced;
    step.produced = std::min(step.produced, limit - result.produced);
    sink({output.get(), step.produced});
    result.consumed += step.consumed;
    result.produced += step.produced;
    if (result.is_over_limit) return;
  }
}

// It has no magic number, so every field must be one that an encoder writes.
bool is_lzma_header(Bytes bytes) {
  constexpr size_t header_size = 13;
  if (bytes.size() <= header_size || bytes[0] >= 9 * 5 * 5 || bytes[0] % 9 + bytes[0] / 9 % 5 > 4) return false;
  // No preset has all three properties zero, while any file of small big-endian numbers starts so.
  if (bytes[0] == 0) return false;
  ByteReader header(bytes.subspan(1), "LZMA header");
  const uint32_t dictionary = header.u32();
  const uint64_t size = header.u64();
  const bool is_round = std::has_single_bit(dictionary) || (dictionary % 3 == 0 && std::has_single_bit(dictionary / 3));
  return is_round && dictionary >= 4096 && dictionary <= largest_dictionary &&
         (size == UINT64_MAX || (size != 0 && size >> 36 == 0)) && header.u8() == 0;
}

}  // namespace

std::optional<Codec> codec_of(Bytes bytes) {
  if (has_at(bytes, 0, "\x1f\x8b\x08") && bytes.size() > 3 && bytes[3] < 0x20) return Codec::gzip;
  if (has_at(bytes, 0, "\xfd\x37zXZ\0"sv)) return Codec::xz;
  if (has_at(bytes, 0, "\x28\xb5\x2f\xfd")) return Codec::zstd;
  if (has_at(bytes, 0, "BZh") && has_at(bytes, 4, "1AY&SY")) return Codec::bzip2;
  if (has_at(bytes, 0, "\x04\x22\x4d\x18") || has_at(bytes, 0, lz4_legacy_magic)) return Codec::lz4;
  return is_lzma_header(bytes) ? std::optional(Codec::lzma) : std::nullopt;
}

Decoded decode(Codec codec, Bytes input, uint64_t limit, const std::function<void(Bytes)>& sink) {
  Decoded result;
  try {
    do {
      decode_one(codec, input, limit, sink, result);
    } while (!result.is_over_limit && codec != Codec::lzma && codec_of(input.subspan(result.consumed)) == codec);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_target) throw;
    result.damage = fmt::format("{} stream, after {} bytes: {}", name_of(codec), result.produced, error.message());
  }
  return result;
}

Content unpacked_block(Codec codec, Bytes input, uint64_t size) {
  Buffer buffer;
  const Decoded result = decode(codec, input, size, [&](Bytes bytes) { buffer.append(bytes); });
  Content content = buffer.finish();
  content.damage =
      result.is_over_limit ? fmt::format("it unpacks to more than its declared {} bytes", size) : result.damage;
  return content;
}

Content unpacked(Codec codec, Bytes input, Budget& budget, uint64_t* consumed) {
  Buffer buffer;
  const std::string refusal = budget.refusal();
  const Decoded result = decode(codec, input, budget.for_one(), [&](Bytes bytes) { buffer.append(bytes); });
  budget.spend(result.produced);
  if (result.is_over_limit) throw damaged(refusal);
  if (consumed != nullptr) *consumed = result.damage ? input.size() : result.consumed;
  Content content = buffer.finish();
  content.damage = result.damage;
  return content;
}

}  // namespace rea::containers
