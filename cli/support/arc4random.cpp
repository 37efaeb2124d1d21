// Debian's libarchive takes this from glibc 2.36, to salt encrypted archives. The tool writes none,
// and with its own it also starts on Ubuntu 22.04.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <random>

extern "C" void arc4random_buf(void* buf, std::size_t size) noexcept {
  std::random_device device;
  std::generate_n(static_cast<unsigned char*>(buf), size, std::ref(device));
}
