package services_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
	"github.com/handoff/handoff/internal/workspace/services"
	"github.com/handoff/handoff/internal/workspace/userns"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// rig is a group of services, and a bubblewrap sandbox that reaches them.
type rig struct {
	t      testing.TB
	client *sandbox.Box
	*services.Group
}

func tempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() { require.NoError(t, userns.RemoveAll(dir)) })
	return dir
}

func unpack(t testing.TB) sandbox.Image {
	files := imagetest.Unpacked(t, imagetest.Databases)
	layer := bytes.NewReader(imagetest.Layer(t, imagetest.Postgres.Files))
	require.NoError(t, images.ApplyLayer(t.Context(), files.Root, layer))
	return *files
}

func resolve(t testing.TB, files sandbox.Image, image imagetest.Image, written repoconfig.Service) services.Service {
	container, err := written.Resolve(func(text string) (string, error) { return text, nil })
	require.NoError(t, err)
	return services.Service{Container: container, Files: files, Config: image.Config}
}

func start(t testing.TB, saved string, list ...services.Service) *rig {
	return startWith(t, tempDir(t), services.Options{Services: list, Saved: saved})
}

func startWith(t testing.TB, dir string, options services.Options) *rig {
	launcher := &sandbox.Launcher{Mode: sandbox.Bubblewrap, Dir: tempDir(t)}
	options.Launcher = launcher
	options.Dir = dir + "/group"
	group, err := services.New(options)
	require.NoError(t, err)
	t.Cleanup(group.Close)
	group.Start()
	work := sandbox.Mount{Host: t.TempDir(), Inside: sandbox.WorkDir}
	client, err := launcher.Start(sandbox.Spec{Work: work, Scratch: dir, LAN: group.LAN()})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	require.NoError(t, group.Wait(t.Context()))
	return &rig{t, client, group}
}

// sh returns what a script prints, even if it fails.
func (r *rig) sh(script string) string {
	require.NoError(r.t, r.Wait(r.t.Context()))
	var output strings.Builder
	command := sandbox.Command{Args: []string{"bash", "-c", script}, MergeStderr: true}
	_, err := r.client.Run(r.t.Context(), command, &output)
	require.NoError(r.t, err)
	return strings.TrimSpace(output.String())
}

// redis sends a command to an address, and returns the last line of the answer.
func (r *rig) redis(address, command string) string {
	const script = `exec 3<>/dev/tcp/%s && printf '%s\r\nQUIT\r\n' >&3 && head -n -1 <&3 | tail -n 1`
	return r.sh(fmt.Sprintf(script, strings.Replace(address, ":", "/", 1), command))
}

func (r *rig) awaitNews() services.Failure {
	var news []services.Failure
	require.Eventually(r.t, func() bool {
		news = r.News()
		return len(news) > 0
	}, time.Minute, 10*time.Millisecond)
	return news[0]
}

func (r *rig) save() string {
	failures, err := r.Save(r.t.Context(), nil)
	require.NoError(r.t, err)
	require.Empty(r.t, failures)
	saved := filepath.Join(tempDir(r.t), "saved")
	require.NoError(r.t, r.MoveSaved(saved))
	return saved
}

func TestServices(t *testing.T) {
	files := unpack(t)
	redis := func(name string, ports ...string) services.Service {
		written := repoconfig.Service{
			Name:    name,
			Image:   "redis",
			Ports:   ports,
			Options: `--health-cmd "redis-cli ping"`,
		}
		return resolve(t, files, imagetest.Redis, written)
	}
	script := func(options, text string) services.Service {
		written := repoconfig.Service{Name: "job", Options: options, Entrypoint: "bash", Command: "-c '" + text + "'"}
		return resolve(t, files, imagetest.Image{}, written)
	}

	t.Run("are reached by name and on localhost", func(t *testing.T) {
		r := start(t, "", redis("a", "80:6379"), redis("b", "6379"), redis("c", "32768:6379"))
		require.Empty(t, r.News())
		for _, name := range []string{"a", "b", "c"} {
			assert.Equal(t, "+OK", r.redis(name+":6379", "SET name "+name))
		}
		assert.Equal(t, "a", r.redis("127.0.0.1:80", "GET name"))
		assert.Equal(t, "b", r.redis("localhost:32769", "GET name"))
		assert.Equal(t, "c", r.redis("localhost:32768", "GET name"))
		assert.Equal(t, map[string]any{"6379": "32769"}, r.Context()["b"].(map[string]any)["ports"])
		assert.Equal(t, "a (redis) at localhost:80 and a:6379", r.Describe()[0])
		assert.NotContains(t, r.sh("cat /proc/net/tcp*"), ":18EB 00000000", "a remapped port is free for other servers")

		assert.Equal(t, "+OK", r.redis("a:6379", "MIGRATE b 6379 name 0 60000 REPLACE"), "services reach each other")
		assert.Equal(t, "a", r.redis("b:6379", "GET name"))
	})

	t.Run("are reached from a container", func(t *testing.T) {
		r := start(t, "", redis("cache", "6380:6379"))
		dir := tempDir(t)
		machine, err := sandbox.StartMachine(dir)
		require.NoError(t, err)
		defer machine.Close()
		spec := sandbox.Spec{Scratch: dir, LAN: r.LAN()}
		spec.Work = spec.Home()
		spec.System, err = machine.NewSystem(files, dir+"/system")
		require.NoError(t, err)
		r.client, err = (&sandbox.Launcher{Mode: sandbox.Bubblewrap}).Start(spec)
		require.NoError(t, err)
		defer r.client.Close()
		assert.Equal(t, "PONG\nPONG", r.sh("redis-cli -h cache ping; redis-cli -p 6380 ping"))
	})

	t.Run("have no way into a shielded sandbox", func(t *testing.T) {
		r := start(t, "", redis("a", "6380:6379"), redis("b"))
		spec := sandbox.Spec{Scratch: t.TempDir(), LAN: r.LAN(), IsShielded: true}
		spec.Work = spec.Home()
		var err error
		r.client, err = (&sandbox.Launcher{Mode: sandbox.Bubblewrap}).Start(spec)
		require.NoError(t, err)
		defer r.client.Close()
		r.redis("localhost:6380", "SET name a")
		assert.Equal(t, "a", r.redis("a:6379", "GET name"))
		assert.Equal(t, ":0", r.redis("b:6379", "DBSIZE"))
		assert.NotRegexp(t, `\beth\d`, r.sh("cat /proc/net/dev"))
	})

	t.Run("start from the saved data", func(t *testing.T) {
		setup := start(t, "", redis("cache"))
		setup.redis("cache:6379", "SET state migrated")
		saved := setup.save()
		one := start(t, saved, redis("cache"))
		other := start(t, saved, redis("cache"))
		assert.Equal(t, "migrated", one.redis("cache:6379", "GETSET state changed"))
		one.Stop()
		one.Start()
		assert.Equal(t, "changed", one.redis("cache:6379", "GET state"), "a stop is clean")
		assert.Equal(t, "migrated", other.redis("cache:6379", "GET state"))
		require.NoError(t, one.Reset())
		assert.Equal(t, "migrated", one.redis("cache:6379", "GET state"))
		require.NoError(t, one.StartEmpty())
		assert.Equal(t, ":0", one.redis("cache:6379", "DBSIZE"))
	})

	t.Run("keep no secret but their own", func(t *testing.T) {
		const own, foreign = "own-Secret-0123", "other-Secret-4567"
		given := redis("given")
		given.Env = []string{"KEY=" + own}
		r := start(t, "", given, redis("leaked"))
		r.redis("given:6379", "SET key "+own)
		r.redis("leaked:6379", "SET key "+foreign)
		failures, err := r.Save(t.Context(), []string{own, foreign})
		require.NoError(t, err)
		require.Len(t, failures, 1)
		assert.Contains(t, failures[0].Message, `service leaked was not kept, because "/data/dump.rdb" held a secret`)
		r.Start()
		assert.Equal(t, own, r.redis("given:6379", "GET key"))
		assert.Equal(t, ":0", r.redis("leaked:6379", "DBSIZE"))
	})

	t.Run("start again after a crash", func(t *testing.T) {
		r := start(t, "", redis("cache", "6379:6379"))
		r.redis("cache:6379", "SET state kept")
		r.redis("cache:6379", "SHUTDOWN")
		assert.Contains(t, r.awaitNews().Message, "The service cache has stopped")
		assert.Equal(t, "kept", r.redis("localhost:6379", "GET state"))
		assert.Empty(t, r.News())
	})

	t.Run("return to the saved data at the disk limit", func(t *testing.T) {
		const fill = `redis-server --protected-mode no --dir /data &
			until test "$(redis-cli GET state)" = full; do sleep 0.05; done
			redis-cli SAVE; for i in {1..200}; do head -c 1M /dev/zero >>/data/large; sleep 0.02; done; wait`
		setup := start(t, "", redis("job"))
		setup.redis("job:6379", "SET state migrated")
		dir := tempDir(t)
		enforcer := limits.Start(limits.Options{Dir: t.TempDir()})
		t.Cleanup(enforcer.Close)
		share, err := enforcer.Join("task", dir, task.Resources{DiskMiB: 10})
		require.NoError(t, err)
		breaches := share.Breaches()
		list := []services.Service{script("-p 6379:6379", fill)}
		r := startWith(t, dir, services.Options{Services: list, Saved: setup.save(), Share: share})
		r.redis("job:6379", "SET state full")
		news := r.awaitNews()
		assert.Regexp(t, "service job has stopped.*disk limit of 10 MiB.*data was reset", news.Message)
		assert.Equal(t, "migrated", r.redis("job:6379", "GET state"))
		assert.Empty(t, breaches.Take(), "no command is blamed")
	})

	t.Run("say why they did not start", func(t *testing.T) {
		imagesOwn := redis("cache")
		imagesOwn.Health = repoconfig.Health{Retries: 1}
		imagesOwn.Config.Healthcheck = &v1.HealthConfig{
			Test:     []string{"CMD", "ls", "/absent"},
			Interval: time.Millisecond,
		}
		unpulled := redis("cache")
		unpulled.Problem = errors.New("no such image")
		for want, service := range map[string]services.Service{
			`(?s)exit code 1.*log ends.*POSTGRES_PASSWORD is not set`: resolve(t, files, imagetest.Postgres,
				repoconfig.Service{Name: "db"}),
			`health check did not pass.*/absent`: imagesOwn,
			`did not start: no such image`:       unpulled,
			`no user or group "nobody2"`:         script("--user nobody2 --health-cmd false", "true"),
		} {
			news := start(t, "", service).News()
			require.Len(t, news, 1, want)
			assert.Regexp(t, want, news[0].String())
		}
	})

	t.Run("get only their own user, variables and network", func(t *testing.T) {
		const look = `id -un; pwd; touch mine && echo writable; hostname; env | cut -d= -f1 | sort | xargs
			ls /workspace; tail -n +2 /proc/net/route | cut -f2 | grep -vc FF1EAC; exit 1`
		news := start(t, "", script("-u redis -w /new -e A=1 -h box --health-cmd false", look)).News()
		require.Len(t, news, 1)
		assert.Equal(t, "redis\n/new\nwritable\nbox\nA HOME HOSTNAME PATH PWD SHLVL _\n"+
			"ls: cannot access '/workspace': No such file or directory\n0", news[0].Log)
	})

	t.Run("leave no process", func(t *testing.T) {
		marker := fmt.Sprint("9", os.Getpid())
		count := func() (found int) {
			all, _ := filepath.Glob("/proc/*/cmdline")
			for _, file := range all {
				if text, _ := os.ReadFile(file); string(text) == "sleep\x00"+marker+"\x00" {
					found++
				}
			}
			return found
		}
		r := start(t, "", script("", `trap "" TERM; setsid sleep `+marker+" & wait"))
		require.Eventually(t, func() bool { return count() == 1 }, time.Minute, 10*time.Millisecond)
		r.Close()
		require.Eventually(t, func() bool { return count() == 0 }, time.Minute, 10*time.Millisecond)
	})
}

// BenchmarkPostgresFromSavedData measures the time until PostgreSQL is healthy in a new workspace.
func BenchmarkPostgresFromSavedData(b *testing.B) {
	postgres := resolve(b, unpack(b), imagetest.Postgres, repoconfig.Service{
		Name: "db", Env: map[string]string{"POSTGRES_PASSWORD": "x"}, Options: "--health-cmd pg_isready",
	})
	saved := start(b, "", postgres).save()
	for b.Loop() {
		r := start(b, saved, postgres)
		b.StopTimer()
		require.Empty(b, r.News())
		r.Close()
		b.StartTimer()
	}
}
