package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// hadoop is an HDFS cluster with simple authentication.
type hadoop struct{ *hdfs.Client }

func dialHDFS(_ context.Context, at Location, _ Options) (backend, error) {
	name := cmp.Or(at.url.User.Username(), os.Getenv("HADOOP_USER_NAME"))
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errors.New("cannot tell the current user's name; write hdfs://USER@HOST:PORT/PATH")
		}
		name = current.Username
	}
	address := at.url.Host
	if at.url.Port() == "" {
		address += ":8020"
	}
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{address}, User: name, NamenodeDialFunc: dialWithStallGuard, DatanodeDialFunc: dialWithStallGuard,
	})
	return hadoop{client}, err
}

func (h hadoop) stat(_ context.Context, key string) (Object, error) {
	return fileObject(h.Stat("/" + key))
}

func (h hadoop) read(ctx context.Context, object Object, offset, _ int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := h.Open("/" + object.Path)
	if err != nil {
		return nil, err
	}
	current, err := fileObject(file.Stat(), nil)
	return fileRange(file, object, current, offset, err)
}

// put writes under a name that Hadoop's readers skip, then renames. HDFS has no conditional rename,
// so the condition is tested just before it, under a lock.
func (h hadoop) put(ctx context.Context, key string, body io.Reader, when Condition) error {
	dir, name := path.Split("/" + key)
	if err := h.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp := dir + "." + name + "." + rand.Text()[:10] + ".part"
	file, err := h.Create(temp)
	if err != nil {
		return err
	}
	defer h.Remove(temp) //nolint:errcheck // it is gone after the rename
	_, err = io.Copy(file, body)
	if err := cmp.Or(err, closeReplicated(file), ctx.Err()); err != nil {
		return err
	}
	lock := dir + "." + name + ".lock"
	if err := h.lock(ctx, lock); err != nil {
		return err
	}
	defer h.Remove(lock) //nolint:errcheck // one that stays goes stale
	if err := when.check(h.stat(ctx, key)); err != nil {
		return err
	}
	return h.Rename(temp, "/"+key)
}

// staleLock is how long a lock may stay unchanged before its writer is taken for dead. It is held for two calls.
const staleLock = 2 * time.Minute

// lock makes a file that only one writer at a time can make. The clocks of the name node and of this machine are never compared.
func (h hadoop) lock(ctx context.Context, name string) error {
	var made, seen time.Time
	for {
		err := h.CreateEmptyFile(name)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := h.Stat(name); err == nil && !info.ModTime().Equal(made) {
			made, seen = info.ModTime(), time.Now()
		} else if err == nil && time.Since(seen) > staleLock {
			_ = h.Remove(name) // another waiter may have been first
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// closeReplicated waits until the name node has heard of the last block.
func closeReplicated(file *hdfs.FileWriter) error {
	for wait := 20 * time.Millisecond; ; wait *= 2 {
		if err := file.Close(); !hdfs.IsErrReplicating(err) || wait > stallTimeout {
			return err
		}
		time.Sleep(wait)
	}
}

func (h hadoop) list(_ context.Context, prefix string) ([]string, error) {
	keys, err := walkFiles(func(visit filepath.WalkFunc) error { return h.Walk(path.Clean("/"+prefix), visit) })
	for i := range keys {
		keys[i] = strings.TrimPrefix(keys[i], "/")
	}
	return keys, err
}
