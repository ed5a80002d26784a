#include "session/session.h"

namespace rea {
namespace {

struct Data {
  std::string format;
  Observed<std::string> architecture;
  std::string provider;
  LoadOptions load;
};
BOOST_DESCRIBE_STRUCT(Data, (), (format, architecture, provider, load))

struct OpenBinary {
  TargetName name;
  TargetOptions options;

  void declare(Parameters& parameters) {
    name.declare(parameters);
    options.declare(parameters);
  }

  Reply run(Session& session, const Request& request) const {
    const Target target = session.resolve(TargetPath::parse(name.target), options, request.caller);
    Answer<Data> answer;
    // Nothing is bound unless it loads.
    answer.coverage = from_json<Coverage>(session.ask_worker(target, load_task, {}, request.caller));
    answer.coverage.add_scope({"headers"});
    answer.limitations.emplace_back("the binding ends with this rea process");
    answer.data = {target.subject.format, target.subject.architecture, target.provider.identity.id, target.load};
    Evidence evidence = session.record(request.tool->name, {}, &target, untyped(answer));

    if (const auto former = session.bindings.find(target.path.canonical());
        former && former->provider != answer.data.provider)
      session.workers.close(target.path.canonical(), answer.data.provider);
    session.bindings.bind({target.path.canonical(), answer.data.provider, target.load});
    session.activities.start({std::string(request.tool->name), target.path.canonical()},
                             [&session, target](const Caller& caller) {
                               session.ask_worker(target, index_task, {}, caller);
                               return std::nullopt;
                             });
    return first_page(std::move(evidence), request);
  }
};

}  // namespace

Tool open_binary_tool() {
  return session_tool<OpenBinary, Data>(
      {.name = "open_binary",
       .description = "Optional: start analysing a target in the background, and bind provider and load to it.",
       .manual = "Later calls still name the target, and use the binding where they give no `provider` or `load`. It "
                 "lasts until `close_binary`, another `open_binary`, or the end of the process. On the command line "
                 "it waits for the analysis, which warms the cache.",
       .example = "/usr/bin/gzip"});
}

}  // namespace rea
