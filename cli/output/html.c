#include "html.h"

static const unsigned char style[] = {
#include "web_style.h"
};

static const unsigned char script[] = {
#include "web_script.h"
};

void html_page(struct text *page, const char *view, struct output *data)
{
    text_format(page,
                "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; "
                "img-src data:\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<link rel=\"icon\" href=\"data:,\">\n<title>dramstat</title>\n"
                "<main><noscript>This page needs JavaScript to draw its data.</noscript></main>\n"
                "<script id=\"data\" type=\"application/x-ndjson\" data-view=\"%s\">\n",
                view);
    /* Only a '<' could end the element, and JSON has none outside its strings. */
    for (const char *rest = text_string(&data->text); *rest;) {
        size_t plain = strcspn(rest, "<");

        text_bytes(page, rest, plain);
        rest += plain;
        if (*rest) {
            text_add(page, "\\u003c");
            rest++;
        }
    }
    text_add(page, "</script>\n<style>\n");
    text_bytes(page, (const char *)style, sizeof style);
    text_add(page, "</style>\n<script>\n");
    text_bytes(page, (const char *)script, sizeof script);
    text_add(page, "</script>\n</html>\n");
    page->failed |= data->text.failed;
    free(data->text.items);
}
