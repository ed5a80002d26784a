"""Native runs show that each mutant is wrong, so that no emulator has to be trusted for it."""

import re
import subprocess
from collections import Counter

from tests.support.commands import output_of
from tests.support.rewrites import ORIGINALS, mutants, rewrites

SEPARATOR = b"\n-- next witness --\n"
# Each witness has a process of its own, so that it finds the globals as they were at the start.
RUNNER = r"""
#include <sys/wait.h>

int main(void) {
  setbuf(stdout, NULL);
  for (size_t i = 0; i < sizeof witnesses / sizeof *witnesses; i++) {
    if (fork() == 0) {
      alarm(5);
      printf(" = %d", witnesses[i]());
      _exit(0);
    }
    int status;
    if (wait(&status) < 0 || status != 0) {
      fprintf(stderr, "witness_%zu did not finish\n", i);
      return 1;
    }
    printf("\n-- next witness --\n");
  }
}
"""


def witness_with_definition(number, mutant, source):
    """Whatever `source` defines gets a name of its own. With no source, the witness calls the original."""
    defined = re.findall(r"^\w[\w *]*?(\w+)[(\[]", source, re.MULTILINE)
    renames = "".join(f"#define {name} {name}_{number}\n" for name in defined)
    restores = "".join(f"#undef {name}\n" for name in defined)
    return f"{renames}{source}\nint witness_{number}(void) {{ return {mutant.witness}; }}\n{restores}"


def test_each_witness_exposes_its_mutant_and_passes_the_correct_rewrite(tmp_path):
    correct, wrong = rewrites(), mutants()
    assert len(correct) == 50
    assert Counter(mutant.function for mutant in wrong) == dict.fromkeys(correct, 2)

    runs = [(mutant, source) for mutant in wrong for source in ("", correct[mutant.function], mutant.source)]
    parts = [
        f'#define main unused_main\n#include "{ORIGINALS}"\n#undef main',
        *(witness_with_definition(number, *run) for number, run in enumerate(runs)),
        f"int (*witnesses[])(void) = {{{', '.join(f'witness_{number}' for number in range(len(runs)))}}};",
        RUNNER,
    ]
    (tmp_path / "witnesses.c").write_text("\n".join(parts))
    output_of("gcc", "-w", tmp_path / "witnesses.c", "-o", tmp_path / "witnesses")
    printed = subprocess.run([tmp_path / "witnesses"], stdout=subprocess.PIPE, check=True).stdout.split(SEPARATOR)[:-1]

    for mutant, original, rewritten, mutated in zip(wrong, printed[::3], printed[1::3], printed[2::3], strict=True):
        assert rewritten == original, mutant.witness
        assert mutated != original, mutant.witness
