//go:build linux

package pipeline_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kafka_go/buffer"
	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

const smallVolumeSize = 2 << 20

// mountSmallVolume returns an empty file system of 2 MiB, or skips the test if it may not mount one.
func mountSmallVolume(t *testing.T, kind string) string {
	dir := t.TempDir()
	var err error
	if kind == "tmpfs" {
		err = syscall.Mount("tmpfs", dir, kind, 0, fmt.Sprint("size=", smallVolumeSize))
	} else {
		image := rig.WriteFile(t, t.TempDir(), "image", strings.Repeat("\x00", smallVolumeSize))
		err = exec.Command("mkfs."+kind, "-q", "-m0", image).Run()
		if err == nil {
			err = exec.Command("mount", "-oloop", image, dir).Run()
		}
	}
	if err != nil {
		t.Skipf("cannot mount %s: %v", kind, err)
	}
	t.Cleanup(func() { rig.Check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func freeBytes(t *testing.T, volume string) int64 {
	var stat syscall.Statfs_t
	rig.Check(t, syscall.Statfs(volume, &stat))
	return int64(stat.Bavail * uint64(stat.Bsize))
}

// fillVolume takes every free block, as another program might.
func fillVolume(t *testing.T, volume string) {
	f, err := os.Create(filepath.Join(volume, "filler"))
	rig.Check(t, err)
	for err == nil {
		_, err = f.Write(make([]byte, 1024))
	}
	equal(t, errors.Unwrap(err), error(syscall.ENOSPC))
	rig.Check(t, f.Close())
}

func remount(t *testing.T, volume string, flags uintptr) {
	rig.WaitFor(t, "the buffer to close its idle files", func() (string, bool) {
		err := syscall.Mount("", volume, "", syscall.MS_REMOUNT|flags, "")
		return fmt.Sprint(err), err == nil
	})
}

func segmentFiles(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.seg"))
	rig.Check(t, err)
	return paths
}

// leaveBacklog takes the brokers down, and leaves chunks of 200 records each in a stopped output's buffer_dir.
func leaveBacklog(t *testing.T, cluster *rig.Cluster, given keys, chunks int) {
	cluster.Each((*rig.Proxy).Down)
	o := start(t, cluster, given)
	for n := range chunks {
		equal(t, o.flush(rig.Numbered(200*n, 200*n+200)), pipeline.Safe)
	}
	o.close()
}

func awaitDiskError(o *output) {
	o.t.Helper()
	awaitAtLeast(o.t, "the count of disk errors", 1, func() int64 { return o.count(stats.Errors, "", "disk") })
}

func TestFullDiskWithADeadLetterInEachSegment(t *testing.T) {
	for _, kind := range []string{"tmpfs", "ext4"} {
		for _, deadLetterTopic := range []string{"", "dead"} {
			t.Run(fmt.Sprintf("%s, dead_letter_topic %q", kind, deadLetterTopic), func(t *testing.T) {
				cluster, volume := clusterWith(t, 1, 1, "logs", "dead"), mountSmallVolume(t, kind)
				cluster.Each((*rig.Proxy).Down)
				dir := filepath.Join(volume, "buffer")
				o := start(t, cluster, keys{
					"buffer_dir": dir, "partition_id_field": "p", "dead_letter_topic": deadLetterTopic,
				})
				// No segment can be freed before a letter larger than a disk block is stored.
				letter := rig.Chunk(`{"p":9,"log":"` + strings.Repeat("x", 5000) + `"}`)
				chunks := 0
				for o.flush(append(rig.Numbered(200*chunks, 200*chunks+200), letter...)) == pipeline.Safe {
					chunks++
				}
				atLeast(t, "chunks that found room", chunks, 2)
				fillVolume(t, volume)
				cluster.Each((*rig.Proxy).Up)
				o.awaitPending(0)
				equal(t, cluster.Audit(t, "logs", 200*chunks), rig.Audit{})
				if deadLetterTopic == "" {
					equal(t, strings.Count(deadLetterFile(t, dir), "\n"), chunks)
				} else {
					equal(t, cluster.Count(t, "dead"), chunks)
				}
				equal(t, o.flush(rig.Numbered(0, 200)), pipeline.Safe)
			})
		}
	}
}

// An older release keeps no reserve, so the only space to be had is that of the records already delivered.
func TestFullDiskWithNoReserve(t *testing.T) {
	for _, kind := range []string{"tmpfs", "ext4"} {
		t.Run(kind, func(t *testing.T) {
			cluster, volume := clusterWith(t, 1, 1, "logs"), mountSmallVolume(t, kind)
			cluster.Each((*rig.Proxy).Down)
			given := keys{"buffer_dir": volume, "partition_id_field": "p"}
			o := start(t, cluster, given)
			const chunks = 10
			for n := range chunks {
				equal(t, o.flush(rig.Chunk(`{"p":9,"log":"`+strings.Repeat("x", 5000)+`"}`)), pipeline.Safe)
				equal(t, o.flush(rig.Numbered(200*n, 200*n+200)), pipeline.Safe)
			}
			o.close()
			rig.Check(t, os.RemoveAll(filepath.Join(volume, "RESERVE")))
			fillVolume(t, volume)

			cluster.Each((*rig.Proxy).Up)
			o = start(t, cluster, given)
			o.awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 200*chunks), rig.Audit{})
			equal(t, strings.Count(deadLetterFile(t, volume), "\n"), chunks)
			equal(t, o.Status().Total(stats.Dropped), 0)
		})
	}
}

func TestBufferLeavesTheLastFreeSpace(t *testing.T) {
	cluster, volume := clusterWith(t, 1, 1, "logs"), mountSmallVolume(t, "tmpfs")
	cluster.Each((*rig.Proxy).Down)
	o := start(t, cluster, keys{"buffer_dir": volume})
	records := 0
	for o.flush(rig.Numbered(records, records+20)) == pipeline.Safe {
		records += 20
	}
	atLeast(t, "records that found room", records, 1000)
	if free := freeBytes(t, volume); free < smallVolumeSize/20-4096 { // The counts file may take a block.
		t.Fatalf("got %d free bytes, want a twentieth of %d", free, smallVolumeSize)
	}
	o.awaitLog("are left for other programs. Free space on that volume")
	awaitDiskError(o)
	cluster.Each((*rig.Proxy).Up)
	equal(t, o.persist(rig.Numbered(records, records+20)), pipeline.Safe)
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", records+20), rig.Audit{})
}

func TestDeletedBufferDirIsMadeAgain(t *testing.T) {
	for _, mkdir := range []bool{false, true} {
		t.Run(fmt.Sprint("mkdir: ", mkdir), func(t *testing.T) {
			cluster, dir := clusterWith(t, 1, 1, "logs"), filepath.Join(t.TempDir(), "buffer")
			cluster.Each((*rig.Proxy).Down)
			o := start(t, cluster, keys{"buffer_dir": dir})
			equal(t, o.flush(rig.Numbered(100, 130)), pipeline.Safe)
			rig.Check(t, os.Rename(dir, dir+".old"))
			rig.Check(t, os.RemoveAll(dir+".old"))
			if mkdir {
				rig.Check(t, os.MkdirAll(dir, 0o700))
			}
			equal(t, o.persist(rig.Numbered(0, 100)), pipeline.Safe)
			_, err := buffer.Open(buffer.Config{Dir: dir}, stats.NewLedger(1), logs.New(0, nil))
			equal(t, fmt.Sprint(err), dir+" is in use by another output or process; each needs a directory of its own")
			o.awaitPending(100)
			equal(t, o.count(stats.Dropped, "logs", stats.Damaged), 30)
			o.awaitLog("was deleted while in use")
			awaitDiskError(o)
			o.close()

			cluster.Each((*rig.Proxy).Up)
			start(t, cluster, keys{"buffer_dir": dir}).awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 100), rig.Audit{})
		})
	}
}

func TestReadOnlyBufferDirIsStillSent(t *testing.T) {
	for _, when := range []string{"while running", "at start-up", "at start-up, with no lock file"} {
		t.Run(when, func(t *testing.T) {
			cluster, volume := clusterWith(t, 1, 2, "logs"), mountSmallVolume(t, "tmpfs")
			given := keys{"buffer_dir": volume, "key_field": "k"}
			leaveBacklog(t, cluster, given, 10)
			if strings.Contains(when, "lock") {
				rig.Check(t, os.Remove(filepath.Join(volume, "LOCK")))
			}
			if when != "while running" {
				remount(t, volume, syscall.MS_RDONLY)
			}
			o := start(t, cluster, given)
			remount(t, volume, syscall.MS_RDONLY)
			cluster.Each((*rig.Proxy).Up)
			o.awaitPending(0)
			equal(t, o.flush(rig.Numbered(2000, 2010)), pipeline.Retry)
			o.awaitLog("Mount the volume read-write")
			awaitDiskError(o)

			remount(t, volume, 0)
			equal(t, o.flush(rig.Numbered(2000, 2010)), pipeline.Safe)
			o.awaitPending(0)
			o.close()
			start(t, cluster, given).awaitPending(0)
			equal(t, cluster.Audit(t, "logs", 2010), rig.Audit{})
		})
	}
}

func TestSegmentNumbersPastTheHighest(t *testing.T) {
	cluster, dir := clusterWith(t, 1, 1, "logs"), t.TempDir()
	given := keys{"buffer_dir": dir}
	leaveBacklog(t, cluster, given, 1)
	path := segmentFiles(t, dir)[0]
	_, salt, _ := strings.Cut(filepath.Base(path), "-")
	rig.Check(t, os.Rename(path, filepath.Join(dir, fmt.Sprintf("%08x-%s", uint32(math.MaxUint32), salt))))
	o := start(t, cluster, given)
	equal(t, o.flush(rig.Numbered(200, 400)), pipeline.Safe)
	o.close()

	cluster.Each((*rig.Proxy).Up)
	o = start(t, cluster, given)
	equal(t, o.flush(rig.Numbered(400, 600)), pipeline.Safe)
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", 600), rig.Audit{})
}

func TestSegmentTruncatedWhileStoppedIsCounted(t *testing.T) {
	cluster, dir := clusterWith(t, 1, 1, "logs"), t.TempDir()
	leaveBacklog(t, cluster, keys{"buffer_dir": dir}, 5)
	path := segmentFiles(t, dir)[0]
	info, err := os.Stat(path)
	rig.Check(t, err)
	rig.Check(t, os.Truncate(path, info.Size()/2))

	cluster.Each((*rig.Proxy).Up)
	o := start(t, cluster, keys{"buffer_dir": dir})
	o.awaitPending(0)
	equal(t, cluster.Audit(t, "logs", 400), rig.Audit{})
	equal(t, o.count(stats.Accepted, "logs", ""), 1000)
	equal(t, o.count(stats.Dropped, "logs", stats.Damaged), 600)
	o.awaitLog("600 records for topic logs are lost")
}
