base_sources = files(
    'array.c',
    'error.c',
    'files.c',
    'ids.c',
    'keymap.c',
    'lazy.c',
    'lock.c',
)
