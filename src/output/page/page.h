/*
 * The shell that every HTML page shares: its head, its look (shell.css), and the scripts for
 * building elements, keeping the view in the URL and binding keys. A page adds its own style and
 * script, and writes its body between page_begin() and page_end(). It loads nothing from elsewhere.
 */
#pragma once

#include "base/buffer.h"

struct page {
    const char *style, *script; /* the page's own; pages.cmake compiles them in */

    /*
     * NULL for a page that holds everything. Many pages share PAGE_STYLE_FILE and PAGE_SCRIPT_FILE
     * instead, and this is the way to their folder, such as "" or "../../".
     */
    const char *shared_folder;
};

#define PAGE_STYLE_FILE "style.css"
#define PAGE_SCRIPT_FILE "control.js"

void page_begin(const struct page *page, struct span title, struct buffer *out);
void page_end(const struct page *page, struct buffer *out);

/* The contents of the two shared files. */
void page_style(const struct page *page, struct buffer *out);
void page_script(const struct page *page, struct buffer *out);

/*
 * Appends text for an element or an attribute in double quotes. Bytes that are not UTF-8 become
 * U+FFFD, and control characters other than the tab become their pictures, such as U+241B.
 */
void page_text(struct buffer *out, struct span text);

/* Appends a path as part of a URL. Nothing in it can be taken for a scheme, a query or markup. */
void page_url_path(struct buffer *out, struct span path);

/*
 * Appends an element that the browser skips over until the script asks for unpack(id). The bytes
 * are gzipped and in base64, so they can be anything.
 */
MUST_CHECK struct error *page_data(struct buffer *out, const char *id, struct span bytes);
