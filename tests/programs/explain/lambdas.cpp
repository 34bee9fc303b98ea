// With REBUILT, another lambda comes first and takes the number of the one that allocates.
#include <cstdlib>

static void *volatile kept;

int main()
{
#ifdef REBUILT
    [] { kept = nullptr; }();
#endif
    [] { kept = std::malloc(5000); }();
}
