/* One function, called NAME, and 400 KiB of debug information. */
#define X4(x, n) x(n##0) x(n##1) x(n##2) x(n##3)
#define X16(x, n) X4(x, n##0) X4(x, n##1) X4(x, n##2) X4(x, n##3)
#define X64(x, n) X16(x, n##0) X16(x, n##1) X16(x, n##2) X16(x, n##3)
#define X256(x, n) X64(x, n##0) X64(x, n##1) X64(x, n##2) X64(x, n##3)
#define X1K(x, n) X256(x, n##0) X256(x, n##1) X256(x, n##2) X256(x, n##3)
#define X4K(x, n) X1K(x, n##0) X1K(x, n##1) X1K(x, n##2) X1K(x, n##3)
#define X16K(x, n) X4K(x, n##0) X4K(x, n##1) X4K(x, n##2) X4K(x, n##3)
#define MEMBER(name) char name;

struct bulk {
    X16K(MEMBER, first_)
    X16K(MEMBER, other_)
};

int NAME(const struct bulk *bulk)
{
    return bulk->first_0000000;
}
