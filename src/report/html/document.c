#include "report/html/document.h"

#include "report/export/gzip.h"

#include <stdlib.h>
#include <string.h>

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta name=\"generator\" content=\"heapledger " HEAPLEDGER_VERSION "\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">\n"
    "<title>heapledger</title>\n<link rel=\"icon\" href=\"data:,\">\n"
    /* Comes first, so that a file shows it wherever it was cut. */
    "<body>\n<p id=\"loading\">Loading. If this stays, the file is cut short or JavaScript is off."
    "</p>\n";

static void write_base64(const unsigned char *bytes, size_t size, FILE *out)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    fputs(text, out);
}

static void write_styles(FILE *out)
{
    fputs("<style>\n", out);
    for (const struct web_file *file = web_files; file->name; file++)
        if (g_str_has_suffix(file->name, ".css"))
            fwrite(file->bytes, 1, file->size, out);
    fputs("</style>\n", out);
}

/* An import map keeps the scripts the modules that they are, with no bundler. */
static void write_modules(FILE *out)
{
    const char *separator = "";
    fputs("<script type=\"importmap\">{\"imports\": {", out);
    for (const struct web_file *file = web_files; file->name; file++) {
        if (!g_str_has_suffix(file->name, ".js"))
            continue;
        fprintf(out, "%s\n\"#%s\": \"data:text/javascript;base64,", separator, file->name);
        write_base64(file->bytes, file->size, out);
        fputc('"', out);
        separator = ",";
    }
    fputs("\n}}</script>\n", out);
}

static void write_data(json_t *data, FILE *out)
{
    char *text = json_dumps(data, JSON_COMPACT);
    json_decref(data);
    if (!text)
        g_error("out of memory");
    g_autoptr(GBytes) packed = gzip_compress(text, strlen(text));
    free(text);
    fputs("<script type=\"application/gzip\" id=\"data\">", out);
    write_base64(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), out);
    fputs("</script>\n", out);
}

void html_document_write(json_t *data, FILE *out)
{
    fputs(head, out);
    write_styles(out);
    write_modules(out);
    fputs("<script type=\"module\">import '#main.js';</script>\n", out);
    write_data(data, out);
    fputs("</body>\n</html>\n", out);
}
