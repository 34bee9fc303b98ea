// Strings behind two roots at once, behind another member, and one that is on its own.
#include <iostream>
#include <map>
#include <string>
#include <vector>

struct Shelves {
    std::vector<std::string> *titles;
    std::map<int, std::vector<std::string>> notes;
};

Shelves shelves;
std::vector<std::string> *same_titles;
std::string motto;

int main()
{
    motto.assign(23, 'm');
    same_titles = shelves.titles = new std::vector<std::string>(1000, std::string(1015, 't'));
    shelves.notes[0].assign(500, std::string(1015, 'n'));
    for (std::string line; std::getline(std::cin, line);)
        std::cout << "done" << std::endl;
}
