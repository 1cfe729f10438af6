cli_sources += custom_target(
    input: 'template.c.in',
    output: 'program_template.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
)
