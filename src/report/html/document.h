/* Wraps the page of web/ and its data into one self-contained document.
 *
 * The data is compressed and then in base64, so none of the user's text can be taken for markup.
 */
#ifndef REPORT_HTML_DOCUMENT_H
#define REPORT_HTML_DOCUMENT_H

#include <jansson.h>
#include <stdio.h>

struct web_file {
    const char *name;
    const unsigned char *bytes;
    size_t size;
};

/* The scripts and styles of web/, made by web/embed.cmake. The last has no name. */
extern const struct web_file web_files[];

/* Consumes `data`, whose shape web/data.js describes. */
void html_document_write(json_t *data, FILE *out);

#endif
