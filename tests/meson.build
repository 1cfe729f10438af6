cmocka = dependency('cmocka')
maths = cc.find_library('m')
test_include = [base_include, lib_include, include_directories('../cli', 'unit')]

foreach source : run_command(find, 'unit', '-name', 'test_*.c', check: true).stdout().split()
    name = source.split('/')[-1].split('.')[0]
    test(
        name,
        executable(
            name,
            source,
            include_directories: test_include,
            link_with: [commands, internals],
            dependencies: [cmocka, maths, lazy_libraries, threads],
        ),
        workdir: meson.project_source_root(),
        timeout: 120,
    )
endforeach

# Programs that the tests and benchmarks run.
foreach source : run_command(find, 'programs', '../benchmarks', '-maxdepth', '1', '-name', '*.c', check: true).stdout().split()
    executable(
        source.split('/')[-1].split('.')[0],
        source,
        include_directories: [base_include, lib_include, include_directories('lab/guest')],
        c_args: '-g',
        link_with: internals,
        dependencies: [lazy_libraries, threads],
    )
endforeach

# Only so that the linter knows how to compile them; ./dev fuzz-* builds them with clang.
static_library(
    'fuzz',
    'fuzz/events.c',
    'fuzz/samples.c',
    include_directories: test_include,
    dependencies: lazy_libraries,
    build_by_default: false,
)
