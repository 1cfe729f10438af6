#include "progress.h"
#include "files.h"
#include "text.h"

enum { BAR_WIDTH = 30, LABEL_WIDTH = 40 };

static void redraw(const char *label, double share)
{
    AUTO_FREE struct text line = {0};
    size_t done = (size_t)(MIN(MAX(share, 0), 1) * BAR_WIDTH);

    if (!isatty(STDERR_FILENO))
        return;
    text_char(&line, '\r');
    if (label) {
        text_char(&line, '[');
        text_repeat(&line, '#', done);
        text_repeat(&line, '.', BAR_WIDTH - done);
        text_format(&line, "] %3.0f%% ", 100 * share);
        text_padded(&line, label, -LABEL_WIDTH);
    } else {
        text_repeat(&line, ' ', LINE_WIDTH - 1);
        text_char(&line, '\r');
    }
    write_all(STDERR_FILENO, line.items, line.count);
}

void progress_show(const char *label, double share)
{
    redraw(label, share);
}

void progress_clear(void)
{
    redraw(NULL, 0);
}
