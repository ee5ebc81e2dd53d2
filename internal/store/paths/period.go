package paths

import (
	"slices"
	"strings"
	"time"
)

// Period returns the first and the last instant of the month, day or hour that a name's folders spell.
func Period(name string, zone *time.Location) (first, last time.Time, ok bool) {
	folders := map[string]string{}
	for folder := range strings.SplitSeq(name, "/") {
		if key, text, found := strings.Cut(folder, "="); found {
			folders[strings.TrimSuffix(key, "_part")] = text
		}
	}
	if hour, err := time.ParseInLocation("2006-01-02 15", folders["date"]+" "+folders["hour"], zone); err == nil {
		first, last = hour, hour.Add(time.Hour)
		// When clocks go back, one folder holds two hours.
		if first.Add(-time.Hour).Hour() == hour.Hour() {
			first = first.Add(-time.Hour)
		}
		if last.Hour() == hour.Hour() {
			last = last.Add(time.Hour)
		}
		return first, last.Add(-1), true
	}
	if day, err := time.ParseInLocation(time.DateOnly, folders["date"], zone); err == nil {
		return day, day.AddDate(0, 0, 1).Add(-1), true
	}
	month, err := time.ParseInLocation("2006-01", folders["month"], zone)
	return month, month.AddDate(0, 1, 0).Add(-1), err == nil
}

// PartitionOf returns the partition option that gives folders with these names.
func PartitionOf(folders []string) (partition []string) {
	for _, folder := range folders {
		switch name := strings.TrimSuffix(folder, "_part"); {
		case name == "date":
			partition = append(partition, "day")
		case name == "month":
			partition = append(partition, name)
		case name == "hour" && len(partition) > 0 && partition[len(partition)-1] == "day":
			partition[len(partition)-1] = name
		default:
			partition = append(partition, folder)
		}
	}
	return partition
}

// WidestOffset is the most by which any zone's clocks differ from UTC.
const WidestOffset = 14 * time.Hour

// IsPeriod reports whether folders of a name are those of a partition by time.
func IsPeriod(folder string) bool {
	return slices.Contains([]string{"month", "date", "hour"}, strings.TrimSuffix(folder, "_part"))
}

// FolderCount returns how many folders a partition puts above a file.
func FolderCount(partition []string) int {
	if slices.Contains(partition, "hour") && !slices.Contains(partition, "day") {
		return len(partition) + 1
	}
	return len(partition)
}
