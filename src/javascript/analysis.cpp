#include "javascript/analysis.h"

#include <numeric>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/tally.h"
#include "javascript/facts/calls.h"
#include "javascript/facts/definitions.h"

namespace rea::javascript {
namespace {

template <class Row>
void move_into(std::vector<Row>& whole, std::vector<Row>& part) {
  whole.insert(whole.end(), std::make_move_iterator(part.begin()), std::make_move_iterator(part.end()));
  part = std::vector<Row>();
}

class Analysis {
 public:
  Analysis(const Sources& sources, unsigned jobs, const Progress& progress)
      : sources_(sources), jobs_(jobs), progress_(progress), resolver_(sources), outside_(sources.end()) {
    for (const SourceFile& file : sources.files()) {
      if (file.has_code()) files_.push_back(&file);
    }
    scripts_.resize(files_.size());
    webpack_.resize(files_.size());
  }

  CodeFacts run(const Annotations& annotations) && {
    resolver_.read_manifests(application_, facts_.code_gaps);
    for_each_script("parsing", [&](size_t number) {
      scripts_[number] = std::make_unique<Script>(*files_[number]);
      webpack_[number] = find_webpack(*scripts_[number]);
    });
    release_free_memory();
    follow_values();
    release_free_memory();
    add_page_scripts();
    add_analysts_calls(annotations);
    std::ranges::stable_sort(findings_.references, {}, &Reference::from);
    add_definitions();
    release_free_memory();
    move_into(facts_.symbols, outside_.symbols);
    move_into(facts_.functions, findings_.stubs);
    application_.uses = std::move(findings_.uses);
    application_.dependencies = std::move(findings_.dependencies);
    facts_.provider_data = Outline::pack(outline_, application_);
    return std::move(facts_);
  }

 private:
  // The largest first, so that no thread is left alone with one at the end.
  void for_each_script(const char* stage, const std::function<void(size_t)>& work) const {
    std::vector<size_t> order(files_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t number) { return files_[number]->text.size(); });
    Tally tally(progress_, stage, order.size());
    parallel_for(order.size(), jobs_, [&](size_t turn) {
      work(order[turn]);
      tally.add();
    });
  }

  void follow_values() {
    progress_("following values");
    std::vector<const Script*> scripts(scripts_.size());
    std::ranges::transform(scripts_, scripts.begin(), &std::unique_ptr<Script>::get);
    Solver solver(sources_, scripts, webpack_, resolver_, application_);
    solver.solve();
    findings_ = read_findings(solver, scripts.size(), outside_);
    std::ranges::move(solver.gaps(), std::back_inserter(facts_.code_gaps));
    move_into(facts_.code_gaps, findings_.gaps);
  }

  void add_page_scripts() {
    for (const auto& page : scripts_) {
      for (const PageScript& element : page->elements) {
        if (element.source.empty()) continue;
        const SourceFile* file = resolver_.resource(*page->file, element.source);
        Dependency& row =
            findings_.dependencies.emplace_back(Dependency{page->file->base + element.span.start, element.source});
        if (file != nullptr) row.to = file->base;
        if (file != nullptr && file->has_code()) findings_.references.push_back({row.at, file->top_level()});
      }
    }
  }

  void add_analysts_calls(const Annotations& annotations) {
    std::vector<Address>& followed = findings_.followed_calls;
    for (const auto& [site, repair] : annotations.repairs()) {
      if (!repair.targets) continue;
      followed.insert(std::ranges::lower_bound(followed, site), site);
      for (const Address target : *repair.targets)
        findings_.references.push_back({site, target, ReferenceKind::call, Confidence::inferred});
    }
  }

  void add_definitions() {
    std::vector<Definitions> definitions(files_.size());
    std::vector<std::vector<ModuleFacts>> modules(files_.size());
    std::vector<std::vector<std::string>> map_gaps(files_.size());
    for_each_script("naming functions", [&](size_t number) {
      const std::unique_ptr<Script> script = std::move(scripts_[number]);
      const std::unique_ptr<SourceMap> map = SourceMap::of(sources_, *script->file, map_gaps[number]);
      definitions[number] = read_definitions(*script, map.get(), findings_);
      modules[number] = find_modules(*script, webpack_[number], map.get());
    });
    for (size_t number = 0; number < files_.size(); ++number) {
      CodeFacts& own = definitions[number].facts;
      move_into(facts_.functions, own.functions);
      move_into(facts_.symbols, own.symbols);
      move_into(facts_.strings, own.strings);
      move_into(facts_.code_gaps, own.code_gaps);
      move_into(facts_.code_gaps, map_gaps[number]);
      move_into(outline_, definitions[number].outline);
      move_into(application_.modules, modules[number]);
    }
  }

  const Sources& sources_;
  unsigned jobs_;
  const Progress& progress_;
  Resolver resolver_;
  OutsideSymbols outside_;
  std::vector<const SourceFile*> files_;
  std::vector<std::unique_ptr<Script>> scripts_;
  std::vector<WebpackParts> webpack_;
  Findings findings_;
  ApplicationFacts application_;
  std::vector<FunctionOutline> outline_;
  CodeFacts facts_;
};

}  // namespace

CodeFacts analyze(const Sources& sources, const Annotations& annotations, unsigned jobs, const Progress& progress) {
  return Analysis(sources, jobs, progress).run(annotations);
}

}  // namespace rea::javascript
