#include "platform/files/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace treadle {

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
File File::open(const std::filesystem::path& path) {
  return File(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

File File::duplicate(int descriptor) { return File(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

bool File::is_private() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

size_t File::size() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

std::string File::read(size_t max_bytes) const {
  const size_t bytes = size();
  return bytes > max_bytes ? std::string() : read_start(bytes);
}

std::string File::read_start(size_t size) const {
  std::string contents(size, '\0');
  size_t done = 0;
  while (done < contents.size()) {
    const ssize_t count =
        pread(descriptor_, &contents[done], contents.size() - done, static_cast<off_t>(done));
    if (count <= 0) break;
    done += count;
  }
  contents.resize(done);
  return contents;
}

void File::touch() const { futimens(descriptor_, nullptr); }

bool File::write_from(size_t offset, std::string_view contents) const {
  if (ftruncate(descriptor_, static_cast<off_t>(offset)) != 0) return false;
  for (size_t done = 0; done < contents.size();) {
    const ssize_t count = pwrite(descriptor_, &contents[done], contents.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

FileLock::FileLock(const File& file) : file_(file) { flock(file_.descriptor(), LOCK_EX); }

FileLock::~FileLock() { flock(file_.descriptor(), LOCK_UN); }

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::string temporary = path.string() + ".XXXXXX";
  const File file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return false;
  if (file.write_from(0, contents) && std::rename(temporary.c_str(), path.c_str()) == 0)
    return true;
  unlink(temporary.c_str());
  return false;
}

}  // namespace treadle
