cli_sources += custom_target(
    input: 'template.c.in',
    output: 'program_template.h',
    command: embed,
    capture: true,
)
