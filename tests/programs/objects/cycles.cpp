// Loses objects whose pointers form loops. Only some of those are the reason that they leak.
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

struct Connection;
struct Timer {
    Connection *owner;
};
struct Connection : std::enable_shared_from_this<Connection> {
    std::unique_ptr<Timer> timer;
    std::function<void()> on_close;
};

struct Folder;
struct File {
    std::shared_ptr<Folder> folder;
};
struct Folder {
    std::vector<std::shared_ptr<File>> files;
};

struct Widget {
    virtual ~Widget() = default;
    Widget *parent = nullptr;
    std::vector<std::unique_ptr<Widget>> children;
    std::list<int> events{1};
    std::map<int, int> styles{{1, 2}, {3, 4}, {5, 6}};
};

struct Buffer {
    char bytes[1000];
};
struct Session {
    std::unique_ptr<Buffer> buffer = std::make_unique<Buffer>();
};
struct {
    int port;
    Session *current;
} server;

[[gnu::noinline]] static void connect()
{
    auto timer = std::make_unique<Timer>();
    auto connection = std::make_shared<Connection>();
    timer->owner = connection.get();
    connection->timer = std::move(timer);
    connection->on_close = [connection] { connection->timer.reset(); };
}

[[gnu::noinline]] static void file_away()
{
    auto folder = std::make_shared<Folder>();
    for (int i = 0; i < 3; i++)
        folder->files.push_back(std::make_shared<File>(File{folder}));
}

[[gnu::noinline]] static Widget *draw()
{
    auto window = new Widget;
    for (int i = 0; i < 3; i++) {
        window->children.push_back(std::make_unique<Widget>());
        window->children.back()->parent = window;
    }
    return window;
}

[[gnu::noinline]] static void wipe_stack()
{
    volatile char below[1 << 14] = {};
    (void)below;
}

int main()
{
    server.current = new Session;
    connect();
    file_away();
    draw();
    wipe_stack();
}
