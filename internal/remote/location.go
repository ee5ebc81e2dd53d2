package remote

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// kind is a sort of storage. Several URL schemes may name one.
type kind uint8

const (
	kindLocal kind = iota
	kindS3
	kindGCS
	kindAzure
	kindHDFS
	kindHTTP
)

var kinds = map[string]kind{
	"file": kindLocal, "s3": kindS3, "gs": kindGCS, "hdfs": kindHDFS, "http": kindHTTP, "https": kindHTTP,
	"azblob": kindAzure, "az": kindAzure, "wasb": kindAzure, "wasbs": kindAzure, "abfs": kindAzure, "abfss": kindAzure,
}

// Location is where a file or a folder is.
type Location struct {
	// Path is the local path, or the path under a remote host with no leading slash.
	Path string
	kind kind
	url  url.URL
}

// Parse reads a local path or a URL. Its errors never quote a password or a query, which may hold a token.
func Parse(location string) (Location, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	kind, known := kinds[strings.ToLower(scheme)]
	switch {
	case location == "":
		return Location{}, errors.New("the file name is empty")
	case !isURL || strings.ContainsAny(scheme, `/\`):
		return Location{Path: location}, nil
	case !known:
		return Location{}, fmt.Errorf("unknown location scheme %q; use a path, or file, s3, gs, azblob, az, wasbs, abfss, hdfs, http or https", scheme)
	case kind == kindLocal:
		return parseFileURL(rest)
	}
	return parseURL(location, scheme, kind)
}

func parseURL(location, scheme string, kind kind) (Location, error) {
	if kind != kindHTTP {
		// An object has no fragment, so this is part of its name.
		location = strings.ReplaceAll(location, "#", "%23")
	}
	parsed, err := url.Parse(location)
	if escape, ok := errors.AsType[url.EscapeError](err); ok {
		return Location{}, fmt.Errorf("the %s:// location has an %w; a %% in a name is written %%25", scheme, escape)
	} else if err != nil {
		return Location{}, fmt.Errorf("the %s:// location is not a valid URL", scheme)
	}
	at := Location{Path: strings.TrimPrefix(parsed.Path, "/"), kind: kind, url: *parsed}
	switch {
	case parsed.Host == "":
		return Location{}, fmt.Errorf("%s names no bucket or host", at)
	case parsed.User != nil && (kind == kindS3 || kind == kindGCS):
		return Location{}, fmt.Errorf("%s: keys do not go in the URL; put them in the environment", at)
	}
	return at, nil
}

// parseFileURL takes all after file:// as the path, so file://data/a.parquet is relative.
func parseFileURL(rest string) (Location, error) {
	name, err := url.PathUnescape(rest)
	if err != nil {
		return Location{}, fmt.Errorf("file://%s: %w", rest, err)
	}
	if drive := strings.TrimPrefix(name, "/"); filepath.VolumeName(drive) != "" {
		name = drive
	}
	if name == "" {
		return Location{}, errors.New("file:// names no path")
	}
	return Location{Path: filepath.FromSlash(name)}, nil
}

// IsLocal reports whether Path is a path of this machine.
func (l Location) IsLocal() bool { return l.kind == kindLocal }

// Join returns the location of a slash-separated name in the folder l.
func (l Location) Join(name string) Location {
	if l.IsLocal() {
		l.Path = filepath.Join(l.Path, filepath.FromSlash(name))
	} else {
		l.Path = path.Join(l.Path, name)
	}
	return l
}

// String spells the location for people, without its password or query.
func (l Location) String() string {
	if l.IsLocal() {
		return l.Path
	}
	host := l.url.Host
	if user := l.url.User.Username(); user != "" && (l.kind == kindAzure || l.kind == kindHDFS) {
		host = user + "@" + host
	}
	return l.url.Scheme + "://" + host + "/" + l.Path
}

// CheckWritable refuses a location that can only be read.
func (l Location) CheckWritable() error {
	if l.kind == kindHTTP {
		return fmt.Errorf("%s: %w", l, errReadOnly)
	}
	return nil
}

// GuardsWrites reports whether a [Condition] is tested in one step with its write there.
func (l Location) GuardsWrites() bool { return l.kind != kindHTTP && l.kind != kindHDFS }

// checkFile refuses a location that can only be a bucket or a folder.
func (l Location) checkFile() error {
	if l.kind != kindHTTP && (l.Path == "" || strings.HasSuffix(l.Path, "/")) {
		return fmt.Errorf("%s is a folder; name a file", l)
	}
	return nil
}

// parameters returns the URL's query, which may hold only the given names.
func (l Location) parameters(known ...string) (url.Values, error) {
	query := l.url.Query()
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown URL parameter %q (a ? in a file name is written %%3F); known: [%s]", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

// IsRemote reports whether a name is meant as a URL other than file://, be it a valid one or not.
func IsRemote(name string) bool {
	scheme, _, isURL := strings.Cut(name, "://")
	return isURL && !strings.ContainsAny(scheme, `/\`) && !strings.EqualFold(scheme, "file")
}
