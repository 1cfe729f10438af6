/* A progress bar on stderr, where that is a terminal. */
#ifndef PROGRESS_H
#define PROGRESS_H

void progress_show(const char *label, double share);
/* Before anything else is printed. */
void progress_clear(void);

#endif
