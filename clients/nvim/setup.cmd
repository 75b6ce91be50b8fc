@echo off
rem What scripts/setup does, for Windows: make .venv hold Tare and its pinned dependencies.
cd /d "%~dp0..\.."
fc /b constraints.txt .venv\.installed >nul 2>&1 && exit /b 0
echo Installing Tare into %cd%\.venv 1>&2
if not exist .venv\Scripts\python.exe (py -3 -m venv .venv || python -m venv .venv || exit /b 1)
.venv\Scripts\python.exe -m pip install --quiet --constraint constraints.txt --editable . || exit /b 1
copy /y constraints.txt .venv\.installed >nul
