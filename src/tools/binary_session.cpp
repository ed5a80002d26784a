#include "session/session.h"
#include "workspace/registry.h"

namespace rea {
namespace {

struct ProviderStatus {
  std::string id;
  std::string version;
  bool usable = false;
  std::string reason;
  std::vector<std::string> formats;
  std::optional<std::vector<std::string>> limitations;
};
BOOST_DESCRIBE_STRUCT(ProviderStatus, (), (id, version, usable, reason, formats, limitations))

struct AbsentProvider {
  std::string id, reason;
};
BOOST_DESCRIBE_STRUCT(AbsentProvider, (), (id, reason))

struct Data {
  std::string workspace;
  std::optional<std::string> default_provider;
  std::vector<ProviderStatus> providers;
  std::vector<AbsentProvider> not_configured;
  std::vector<Binding> bindings;
  std::vector<ActivityStatus> analysis_activity;
  std::vector<WorkerStatus> workers;
};
BOOST_DESCRIBE_STRUCT(Data, (),
                      (workspace, default_provider, providers, not_configured, bindings, analysis_activity, workers))

struct BinarySession {
  void declare(Parameters& /*parameters*/) {}

  static Reply run(Session& session, const Request& request) {
    const Settings& settings = session.settings;
    const Configuration configuration = settings.configuration();
    Answer<Data> answer;
    answer.authority = Authority::external_service;
    answer.coverage.add_scope({"this rea process"});
    answer.data = {.workspace = settings.home,
                   .default_provider =
                       settings.environment_provider ? settings.environment_provider : configuration.default_provider,
                   .bindings = session.bindings.all(),
                   .analysis_activity = session.activities.status(),
                   .workers = session.workers.status()};
    for (const Provider& provider : providers(configuration)) {
      const std::string reason = provider.unusable ? *provider.unusable + ". " + provider.remedy
                                 : provider.setup  ? "configured as " + provider.setup->location
                                                   : "nothing more needs installing";
      answer.data.providers.push_back(
          {provider.identity.id, provider.identity.version, !provider.unusable, reason, provider.formats});
      if (!provider.limitations.empty()) answer.data.providers.back().limitations = provider.limitations;
    }
    for (const auto& [id, how] : unconfigured_providers(configuration)) answer.data.not_configured.push_back({id, how});
    return first_page(session.record(request.tool->name, {}, nullptr, untyped(answer)), request);
  }
};

}  // namespace

Tool binary_session_tool() {
  return session_tool<BinarySession, Data>(
      {.name = "binary_session",
       .description = "This server's providers and why each is or is not usable, bindings, and analysis in progress.",
       .manual = "Its Evidence is about rea and not about a target, so it has no subject and its authority is "
                 "`external-service`."});
}

}  // namespace rea
