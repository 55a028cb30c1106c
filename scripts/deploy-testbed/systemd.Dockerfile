# A machine for the units of deploy/systemd.
FROM debian-minbase
RUN apt-get update && apt-get install -y --no-install-recommends systemd bubblewrap python3-minimal libpython3-stdlib redis-server
# Nothing else starts, least of all what would configure the kernel.
RUN rm -r /etc/systemd/system/*.wants /usr/lib/systemd/system/*.wants
COPY --from=fanseal /opt/fanseal/ /opt/fanseal/
ENV container=docker PATH=/opt/fanseal:$PATH
# The container has a control group to itself, which the engine mounts read-only.
CMD for root in $(findmnt -nl -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,rw $root; done; \
    mount --make-rshared / && exec /usr/lib/systemd/systemd --unit=basic.target
