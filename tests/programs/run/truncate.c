/* Empties a file. Linked statically, it can do that to the ledger without having it mapped. */
#include <unistd.h>

int main(int argc, char **argv)
{
    return argc == 2 && truncate(argv[1], 0) == 0 ? 0 : 1;
}
