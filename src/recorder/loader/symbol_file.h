/* Finds a function that the executable does not export, in the symbol table of its file. */
#ifndef RECORDER_LOADER_SYMBOL_FILE_H
#define RECORDER_LOADER_SYMBOL_FILE_H

/* NULL if there is none, or the file is stripped. It reads the whole table. */
void *symbol_file_find_function(const char *name);

#endif
