// Command release builds the archives and Debian packages of a release. Run it in the repository's top folder:
//
//	go run ./tools/release [-only linux/amd64] [-out dist]
//
// The files are named by the number in internal/version.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/version"
)

type platform struct {
	os, arch string
	// debian is the architecture's name in a Debian package, where there is one.
	debian string
}

var platforms = []platform{
	{"linux", "amd64", "amd64"}, {"linux", "arm64", "arm64"}, {"linux", "armv7", "armhf"},
	{"darwin", "amd64", ""}, {"darwin", "arm64", ""}, {"windows", "amd64", ""},
}

func (p platform) String() string { return p.os + "/" + p.arch }

// release is the program for one platform, with what is shipped beside it.
type release struct {
	platform
	version string
	// date is given to every packed file, so that one commit always gives the same bytes.
	date      time.Time
	program   []byte
	documents []entry
}

// entry is a file in an archive.
type entry struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	only := flag.String("only", "", "build for one platform, such as linux/amd64")
	out := flag.String("out", "dist", "the folder for the results")
	flag.Parse()
	if err := run(*only, *out); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(only, out string) error {
	chosen := slices.DeleteFunc(slices.Clone(platforms), func(p platform) bool { return only != "" && p.String() != only })
	if len(chosen) == 0 {
		return fmt.Errorf("%s is not one of %v", only, platforms)
	}
	documents, err := readDocuments(os.DirFS("."))
	if err != nil {
		return fmt.Errorf("run this in the repository's top folder: %w", err)
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, p := range chosen {
		r, err := build(p, out)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		r.documents = documents
		packages, err := r.pack()
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		for _, file := range packages {
			if err := os.WriteFile(filepath.Join(out, file.name), file.data, 0o666); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(file.data), file.name)
			fmt.Println(filepath.Join(out, file.name))
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

// readDocuments collects the licence, the manual and the example flows.
func readDocuments(root fs.FS) ([]entry, error) {
	names := []string{"LICENSE"}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.*", "docs/*/*.*", "examples/*.json", "examples/*/*.json"} {
		matches, _ := fs.Glob(root, pattern) // fails only for a bad pattern
		names = append(names, matches...)
	}
	documents := make([]entry, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(root, name)
		if err != nil {
			return nil, err
		}
		documents[i] = entry{name, 0o644, data}
	}
	return documents, nil
}

func build(p platform, out string) (*release, error) {
	path := filepath.Join(out, "parqflow.building")
	defer os.Remove(path)
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w -X github.com/parqflow/parqflow/internal/version.source=release", "-o", path, "./cmd/parqflow")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+strings.TrimSuffix(p.arch, "v7"), "GOARM=7")
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &release{platform: p, version: version.Number, date: time.Now()}
	for _, setting := range info.Settings {
		if date, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			r.date = date
		}
	}
	r.program, err = os.ReadFile(path)
	return r, err
}

// pack returns the platform's archive, and its Debian package if it has one.
func (r *release) pack() ([]entry, error) {
	archive, err := r.archive()
	if err != nil || r.debian == "" {
		return []entry{archive}, err
	}
	deb, err := r.debianPackage()
	return []entry{archive, deb}, err
}
