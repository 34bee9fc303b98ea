/* Inflates only those parts of a zlib stream that are asked for.
 *
 * A part can be reached only by decoding all that comes before it. Of that, no more is kept than
 * the decoder's state at intervals, so no byte is decoded more than twice. The checksum covers the
 * whole stream, and is not checked.
 */
#ifndef SYMBOLS_UNITS_SPARSE_INFLATE_H
#define SYMBOLS_UNITS_SPARSE_INFLATE_H

#include "base/reader.h"

struct sparse_inflate;

/* `packed` lies in a file of elf_file_open()'s, which must outlive the result, and holds `size`
 * bytes. Returns NULL on failure. */
struct sparse_inflate *sparse_inflate_create(struct reader packed, size_t size);
void sparse_inflate_destroy(struct sparse_inflate *sparse);

/* The bytes last as long as `sparse`. The reader has failed if they are damaged or past the end. */
struct reader sparse_inflate_read(struct sparse_inflate *sparse, uint64_t offset, uint64_t size);

/* All the bytes, of which those that have not been read may be zeros. */
struct reader sparse_inflate_all(const struct sparse_inflate *sparse);

#endif
