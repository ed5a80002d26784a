#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rea::tshark {

// Which request each response on one HTTP/1 connection answers. TShark names the latest, which is wrong where several
// are waiting. Only their order tells, so once a message may have been missed, no more are paired.
class Pairing {
 public:
  void ask(size_t request, const std::string& client) {
    is_lost_ |= has_waiting() && (has_unread_bytes_ || has_stray_response_);
    has_unread_bytes_ = false;
    client_ = client;
    requests_.push_back(request);
  }

  // For a final response.
  std::optional<size_t> answer() {
    has_unread_bytes_ = false;
    // It may have come before the end of its request, which would then wait in vain.
    has_stray_response_ |= !has_waiting();
    return is_lost_ || !has_waiting() ? std::nullopt : std::optional(requests_[answered_++]);
  }

  // Bytes in which no message was found.
  void pass_over(const std::string& sender) { has_unread_bytes_ |= sender != client_; }
  void lose() { is_lost_ = true; }

 private:
  bool has_waiting() const { return answered_ < requests_.size(); }

  std::vector<size_t> requests_;
  size_t answered_ = 0;
  std::string client_;
  bool is_lost_ = false, has_unread_bytes_ = false, has_stray_response_ = false;
};

}  // namespace rea::tshark
