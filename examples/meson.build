# For the tests, which run the examples in the lab.
foreach name : [
    'count_event',
    'cpu_bandwidth',
    'explain_event',
    'phases',
    'slow_functions',
    'socket_traffic',
    'sweep_events',
]
    executable(name, name + '.c', include_directories: '../include', link_with: libdramstat)
endforeach
