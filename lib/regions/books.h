/* What the host knows of each region, and the readings that it makes of that. Nothing that it finds
 * on the board is used as an index or a size: the program can write there. */
#ifndef BOOKS_H
#define BOOKS_H

#include "protocol.h"
#include "sharing.h"

struct books;

/* The descriptor of the board goes to `*board_fd`, and stays the books'. */
int books_open(struct books **books, struct dramstat_monitor *monitor, int *board_fd,
               struct dramstat_error *error);
void books_close(struct books *books);

/* `process` is any number that tells the program's processes apart. */
struct reply books_answer(struct books *books, int process, const struct request *request);
/* As loan_add_borrower(). */
int books_lend(struct books *books, int process, struct descriptors *fds);
void books_end_process(struct books *books, int process);

/* Must be called more often than a stopwatch wraps. */
void books_read_stopwatches(struct books *books, int64_t now);
/* Adds to the monitor's `count` readings, up to its present; returns their new number. */
size_t books_add_readings(struct books *books, size_t count);

#endif
