package web

import "golang.org/x/sys/windows"

func spaceAt(dir string) (s space, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &s.Free, &s.Total, nil)
	}
	return s, err
}
