/* Compression for the formats whose readers expect gzip. */
#ifndef REPORT_EXPORT_GZIP_H
#define REPORT_EXPORT_GZIP_H

#include <glib.h>

GBytes *gzip_compress(const void *bytes, size_t size);

#endif
