/* Which files of a folder of JSON tables are for this CPU. */
#ifndef FOLDER_FILES_H
#define FOLDER_FILES_H

#include "catalogue.h"

/* `core` is the PMU of the file's core events on a hybrid CPU; else NULL. */
typedef int file_function(void *context, const char *path, const char *core,
                          struct dramstat_error *error);

/* A mapfile.csv in the folder, or just above it, picks them; without one, all are taken. */
int folder_files(const struct catalogue *catalogue, file_function *take, void *context,
                 struct dramstat_error *error);

#endif
