/* Moments between two lines of a marker, with the test in the place of the program's thread. */
#include "unit.h"

#include "regions/books.h"
#include <sys/mman.h>

enum { PROCESS = 7 };

static struct dramstat_monitor *monitor;
static struct books *books;
static struct board *board;
static size_t board_size;

static struct account *open_account(void)
{
    struct reply reply = books_answer(books, PROCESS, &(struct request){OPEN_ACCOUNT, 0, "w"});

    assert_true(reply.result >= 0);
    return (void *)((char *)board + account_offset(board->event_count, reply.result));
}

static struct dramstat_reading read_event(void)
{
    assert_int_equal(books_add_readings(books, 0), 3);
    return monitor->readings.items[2];
}

static void events_wait_for_their_end(void **state)
{
    (void)state;
    if (!books)
        skip();
    struct account *account = open_account();
    account->calls++;
    account->events[0].value += 1000;
    assert_int_equal(read_event().status, DRAMSTAT_NOT_COUNTED);
    account->ends++;
    assert_int_equal(read_event().count, 1000);
}

static void the_next_thread_inherits_no_events(void **state)
{
    (void)state;
    if (!books)
        skip();
    struct account *account = open_account();
    account->events[0].value += 1000;
    books_end_process(books, PROCESS);

    assert_ptr_equal(open_account(), account);
    account->events[0].value += 5;
    account->ends++;
    assert_int_equal(read_event().count, 5);
}

/* Leaves `books` NULL where this user may not count. */
static int open_books(void **state)
{
    DRAMSTAT_OPTIONS(dramstat_count_options, how, .pids = &(int){getpid()}, .pid_count = 1,
                     .from_exec = true);
    int board_fd;

    (void)state;
    books = NULL;
    TRY(dramstat_open(&monitor, NULL, NULL));
    if (dramstat_add_events(monitor, "page-faults", &how, NULL) < 0)
        return 0;
    TRY(books_open(&books, monitor, &board_fd, NULL));
    board = shared_memory_map(board_fd, &board_size);
    return board ? 0 : -1;
}

static int close_books(void **state)
{
    (void)state;
    if (books)
        munmap(board, board_size);
    books_close(books);
    dramstat_close(monitor);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_books, close_books)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(events_wait_for_their_end),
        TEST(the_next_thread_inherits_no_events),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
