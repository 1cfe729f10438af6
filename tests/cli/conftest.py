"""What cannot run on arm64, or under qemu-user. See also support/needs.py."""

import platform

import pytest

from support.needs import EMULATED

NEED_X86_LIBPFM = (
    "test_core_registers_agree_with_libpfm",
    "test_every_string_that_people_have_typed",
    "test_all_dialects_agree",
    "test_refusals[clx-INST_RETIRED",
    "test_refusals[snb-snb::",
    "test_spellings[clx-inst_retired",
    "test_modifiers_set_the_modes",
    "test_the_example_explains_both_encodings",
    "test_the_load_latency_event_bit_by_bit",
    "test_a_code_finds_its_name",
    "test_a_prefix_chooses_the_cpu",
    "test_libpfm_is_loaded_only_for_its_own_names",
    "test_the_program_compiles_and_keeps_names_as_text",
)
NEED_A_PROCESS_OF_THEIR_OWN = (
    "test_seccomp_is_named",
    "test_verify_with_nothing_to_check",
    "test_a_signal_flushes_the_last_interval",
    "test_nothing_is_allocated_for_a_sample",
)


def pytest_runtest_setup(item):
    if (EMULATED or platform.machine() != "x86_64") and item.name.startswith(NEED_X86_LIBPFM):
        pytest.skip("this architecture's libpfm lacks the x86 tables")
    if EMULATED and item.name.startswith(NEED_A_PROCESS_OF_THEIR_OWN):
        pytest.skip("seccomp, valgrind and /proc would see qemu-user, and not dramstat")
