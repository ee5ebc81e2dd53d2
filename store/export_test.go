package store

// LockFile lets a test stand in for another process that is publishing a file.
var LockFile = (*Store).lockFile
