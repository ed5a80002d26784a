#pragma once

// What one look at a page or at Node gave. A function is named as FILE:LINE:COLUMN#NAME, within `scripts_folder`.

#include <boost/describe/class.hpp>
#include <map>
#include <vector>

#include "base/json.h"
#include "base/observed.h"
#include "domain/capture.h"
#include "domain/screenshot.h"

namespace rea::browser {

using Text = std::optional<std::string>;
using Flag = std::optional<bool>;  // true, or left out
using Headers = std::map<std::string, std::string>;

inline Flag flag(bool is_set) { return is_set ? Flag(true) : std::nullopt; }
inline Text unless_empty(std::string text) { return text.empty() ? std::nullopt : Text(std::move(text)); }

// Step 0 is loading or attaching, and each action is one more.
struct StepRow {
  uint64_t step = 0;
  std::string action, outcome;
  Text result;
};
BOOST_DESCRIBE_STRUCT(StepRow, (), (step, action, outcome, result))

struct RequestRow {
  uint64_t id = 0;  // its place in `exchanges`
  uint64_t step = 0;
  std::string type, method, url;
  Observed<uint64_t> status;
  Text failure, sent_by;
  std::optional<std::vector<std::string>> callers;
  Flag background;
  Text sent, received;
};
BOOST_DESCRIBE_STRUCT(RequestRow, (),
                      (id, step, type, method, url, status, failure, sent_by, callers, background, sent, received))

struct ExchangeRow {
  uint64_t id = 0;
  std::string url;
  std::vector<std::string> stack;
  Headers request_headers;
  Text request_body;
  Observed<Headers> response_headers;
  Observed<std::string> response_body;
};
BOOST_DESCRIBE_STRUCT(ExchangeRow, (), (id, url, stack, request_headers, request_body, response_headers, response_body))

// Of a WebSocket or an event stream.
struct FrameRow {
  uint64_t step = 0;
  Observed<uint64_t> request;
  std::string direction;
  Text value, hex;
};
BOOST_DESCRIBE_STRUCT(FrameRow, (), (step, request, direction, value, hex))

struct FunctionRow {
  uint64_t step = 0;
  std::string function;
  uint64_t calls = 0;
};
BOOST_DESCRIBE_STRUCT(FunctionRow, (), (step, function, calls))

struct ConsoleRow {
  uint64_t step = 0;
  std::string level, value;
  Text from;
  std::optional<uint64_t> times;
};
BOOST_DESCRIBE_STRUCT(ConsoleRow, (), (step, level, value, from, times))

struct ElementRow {
  std::string selector, kind;
  Text label, url, value, state;
};
BOOST_DESCRIBE_STRUCT(ElementRow, (), (selector, kind, label, url, value, state))

struct ListenerRow {
  std::string selector;
  std::vector<std::string> events;
  Observed<std::string> function;
};
BOOST_DESCRIBE_STRUCT(ListenerRow, (), (selector, events, function))

struct StorageRow {
  std::string area, key;
  Text value;
};
BOOST_DESCRIBE_STRUCT(StorageRow, (), (area, key, value))

struct ScriptRow {
  Observed<std::string> file;
  uint64_t size = 0;
  Text url, source_map;
};
BOOST_DESCRIBE_STRUCT(ScriptRow, (), (file, size, url, source_map))

// Left out for Node, and null if the page could not be read.
template <class T>
using OfPage = std::optional<Observed<T>>;

struct Observation {
  std::string url, title;
  Observed<std::string> scripts_folder;
  OfPage<Screenshot> screenshot;
  std::vector<StepRow> steps;
  std::vector<RequestRow> requests;
  Observed<std::vector<FunctionRow>> functions;
  std::vector<FrameRow> frames;
  std::vector<ConsoleRow> console;
  OfPage<std::vector<ElementRow>> elements;
  OfPage<std::vector<ListenerRow>> listeners;
  OfPage<std::vector<OutputLine>> page_text;
  OfPage<std::vector<StorageRow>> storage;
  std::vector<ScriptRow> scripts;
  std::vector<RequestRow> resources;  // what the page is made of: scripts, styles, images, fonts and media
  std::vector<ExchangeRow> exchanges;
};
BOOST_DESCRIBE_STRUCT(Observation, (),
                      (url, title, scripts_folder, screenshot, steps, requests, functions, frames, console, elements,
                       listeners, page_text, storage, scripts, resources, exchanges))

}  // namespace rea::browser
