// The frames of RFC 6455, section 5.2. Beast's stream is of no more use once a read has timed out or met a message that
// is too long, and here both must leave the connection open.

#include "providers/browser/web_socket.h"

#include "base/error.h"

namespace rea::browser {
namespace {

constexpr uint8_t last_bit = 0x80, mask_bit = 0x80, length_in_2_bytes = 126, length_in_8_bytes = 127;
enum Opcode : uint8_t { text = 1, close = 8, ping = 9, pong = 10 };

Error gone() { return {ErrorCode::provider_unavailable, "the target closed the connection"}; }

class WebSocket : public Channel {
 public:
  WebSocket(process::LoopbackSocket socket, std::string unread)
      : socket_(std::move(socket)), buffer_(std::move(unread)) {}

  void send(std::string_view message, Deadline deadline) override { send_frame(text, message, deadline); }

  std::optional<std::string> receive(Deadline deadline) override {
    while (true) {
      if (!frame_) frame_ = take_header();
      if (!frame_ || !take_payload()) {
        if (!read_more(deadline)) return std::nullopt;
        continue;
      }
      const Frame frame = *std::exchange(frame_, std::nullopt);
      if (frame.opcode == close) throw gone();
      if (frame.opcode == ping) send_frame(pong, frame.control, Clock::now() + std::chrono::seconds(1));
      if (frame.opcode < close && frame.is_last) {
        is_too_long_ = false;
        return std::exchange(message_, {});
      }
    }
  }

 private:
  struct Frame {
    uint8_t opcode = 0;
    bool is_last = false;
    uint64_t left = 0;
    std::string control;
  };

  void send_frame(Opcode opcode, std::string_view payload, Deadline deadline) {
    const size_t size = payload.size();
    const int length_bytes = size < length_in_2_bytes ? 0 : size <= UINT16_MAX ? 2 : 8;
    const size_t length = length_bytes == 0 ? size : length_bytes == 2 ? length_in_2_bytes : length_in_8_bytes;
    std::string frame{static_cast<char>(last_bit | opcode), static_cast<char>(mask_bit | length)};
    for (int byte = length_bytes - 1; byte >= 0; --byte) frame += static_cast<char>(size >> (8 * byte));
    frame.append(4, '\0').append(payload);  // a mask of zeros leaves it as it is
    if (socket_.write(frame, deadline) != process::Sent::all) throw gone();
  }

  std::string_view unread() const { return std::string_view(buffer_).substr(taken_); }

  bool read_more(Deadline deadline) {
    std::array<char, 64 << 10> bytes;
    const std::optional<size_t> count = socket_.read(bytes, deadline);
    if (count == 0) throw gone();
    buffer_.erase(0, std::exchange(taken_, 0)).append(bytes.data(), count.value_or(0));
    return count.has_value();
  }

  std::optional<Frame> take_header() {
    const std::string_view bytes = unread();
    if (bytes.size() < 2) return std::nullopt;
    const uint8_t first = bytes[0], length = bytes[1] & ~mask_bit;
    const size_t length_bytes = length == length_in_2_bytes ? 2 : length == length_in_8_bytes ? 8 : 0;
    if (bytes.size() < 2 + length_bytes) return std::nullopt;
    Frame frame{static_cast<uint8_t>(first & 0xf), (first & last_bit) != 0, length_bytes == 0 ? length : 0U};
    for (const uint8_t byte : bytes.substr(2, length_bytes)) frame.left = frame.left << 8 | byte;
    if ((bytes[1] & mask_bit) != 0 || (frame.opcode >= close && length_bytes != 0))
      throw Error(ErrorCode::provider_unavailable, "the target sent what is no WebSocket frame");
    taken_ += 2 + length_bytes;
    return frame;
  }

  // False while more of it is to come.
  bool take_payload() {
    const std::string_view part = unread().substr(0, frame_->left);
    if (frame_->opcode >= close) {
      frame_->control += part;
    } else if (is_too_long_ || message_.size() + part.size() > longest_message) {
      is_too_long_ = true;
      message_.clear();
    } else {
      message_ += part;
    }
    taken_ += part.size();
    frame_->left -= part.size();
    return frame_->left == 0;
  }

  process::LoopbackSocket socket_;
  std::string buffer_;
  size_t taken_ = 0;
  std::optional<Frame> frame_;
  std::string message_;
  bool is_too_long_ = false;
};

}  // namespace

std::unique_ptr<Channel> web_socket(process::LoopbackSocket socket, std::string unread) {
  return std::make_unique<WebSocket>(std::move(socket), std::move(unread));
}

}  // namespace rea::browser
