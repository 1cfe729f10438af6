# Only so that the linter knows how to compile them; benchmarks/library.py builds them.
static_library(
    'papi_benchmarks',
    ['calls.c', 'first_count.c'],
    include_directories: base_include,
    build_by_default: false,
)
