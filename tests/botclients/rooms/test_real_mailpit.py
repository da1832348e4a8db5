"""The two routes that the stand-in imitates, on Mailpit itself."""

import asyncio
import shutil
import smtplib
import socket
import subprocess
from email.message import EmailMessage

import pytest

from botclients.rooms import Account, Mailpit, open_session
from harness.base.errors import CannotStart
from harness.target.accounts import usable_mailpit
from harness.target.probe import ServerInfo
from tests.support.cli import free_port, wait_for

pytestmark = pytest.mark.slow


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    if (program := shutil.which("mailpit")) is None:
        pytest.skip("mailpit is not on PATH")
    web, smtp = free_port(), free_port()
    flags = ["--listen", f"127.0.0.1:{web}", "--smtp", f"127.0.0.1:{smtp}", "--quiet"]
    flags += ["--database", tmp_path_factory.mktemp("mailpit") / "mail.db"]
    with subprocess.Popen([program, *flags, "--disable-version-check", "--smtp-disable-rdns"]) as process:
        try:
            wait_for(lambda: is_listening(web) and is_listening(smtp))
            yield web, smtp
        finally:
            process.kill()


def send(port, to, code):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "server@rooms.test", to, "Mã"
    mail.set_content(
        f"Trong 15 phút.\n\n    {code}\n\nhttp://rooms.test/confirm?code=1\n", cte="quoted-printable"
    )
    mail.add_alternative(f"<p>{code}</p>", subtype="html")
    with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost", timeout=10) as smtp:
        smtp.send_message(mail)


async def test_each_address_gets_its_own_code_once_its_mail_has_come(ports):
    web, smtp = ports
    codes = {Account.random().email: code for code in ("012 345", "678 901")}
    async with open_session() as session:
        mailpit = Mailpit(session, f"http://127.0.0.1:{web}")
        assert [await mailpit.newest(it) for it in codes] == [None, None]
        waiting = asyncio.gather(*map(mailpit.code_for, codes))
        for email, code in codes.items():
            await asyncio.to_thread(send, smtp, email, code)
        assert await waiting == ["012345", "678901"]


def test_its_web_port_is_accepted_and_its_smtp_port_is_named(ports):
    web, smtp = (f"http://127.0.0.1:{port}" for port in ports)
    server = ServerInfo("1", False, None)
    assert usable_mailpit("the target", server, web, None) == web
    with pytest.raises(CannotStart, match="not its SMTP port"):
        usable_mailpit("the target", server, smtp, None)
