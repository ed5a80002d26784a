#pragma once

// Two dossiers, compared from their records alone, so that neither file need exist any more.

#include "domain/change_status.h"
#include "domain/dossier.h"
#include "domain/evidence.h"

namespace rea {

// What a dossier keeps as its raw result: its facets with no address in them.
Json portable_facets(const CodeModel& model, const CodeIndex::Function& function, const Dossier& dossier);

struct FacetChange {
  Facet facet = Facet::pseudocode;
  ChangeStatus status = ChangeStatus::unknown;
  Observed<uint64_t> left_count, right_count, removed, added;
  std::optional<std::string> reason;
};
BOOST_DESCRIBE_STRUCT(FacetChange, (), (facet, status, left_count, right_count, removed, added, reason))

struct DiffText {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(DiffText, (), (text))

struct FunctionComparison {
  ChangeStatus status = ChangeStatus::unknown;  // of the functions' own code, whoever calls them
  Place left, right;
  std::vector<DiffText> diff;
  std::vector<FacetChange> facets;
};
BOOST_DESCRIBE_STRUCT(FunctionComparison, (), (status, left, right, diff, facets))

// Both are records of analyze_function.
Answer<FunctionComparison> compare_dossiers(const Evidence& left, const Evidence& right);

}  // namespace rea
