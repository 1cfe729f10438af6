# `./dev fuzz-events` links it with libFuzzer. This keeps it compiling, and known to the linter.
if get_option('tests')
    static_library(
        'fuzz_events',
        '../../tests/fuzz/events.c',
        include_directories: [base_include, lib_include],
    )
endif
