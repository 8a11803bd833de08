/* The bytes of a file, through any gzip, bzip2, xz or zstd compression. A file may have several
 * members, and padding of zeros. Damage, or anything else after the last member, ends the command.
 */
#ifndef MERCER_CLI_UNPACK_H
#define MERCER_CLI_UNPACK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct unpacker unpacker;

/* Takes over the descriptor. `name` is for messages. Gives NULL for an empty file. */
unpacker *unpack_open(const char *name, int descriptor);

/* Returns how many bytes it gave. After a 0, the file is closed and must not be read again. */
int64_t unpack_read(unpacker *file, char *bytes, int64_t room);

/* For a file that is left before its end. */
void unpack_close(unpacker *file);

bool unpack_is_compressed(const unpacker *file);

/* How much of the file itself has been read. */
int64_t unpack_offset(const unpacker *file);

#endif
