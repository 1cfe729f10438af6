# The page's style and script, as the bytes of an array.
web_files = {
    'web_style.h': ['page.css'],
    'web_script.h': ['parts.js', 'charts.js', 'readings.js', 'samples.js', 'bench.js', 'page.js'],
}
foreach header, inputs : web_files
    cli_sources += custom_target(
        input: inputs,
        output: header,
        command: ['sh', '-c', 'od -An -v -tu1 "$@" | sed "s/[0-9][0-9]*/&,/g"', 'sh', '@INPUT@'],
        capture: true,
    )
endforeach
